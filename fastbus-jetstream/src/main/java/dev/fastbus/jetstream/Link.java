package dev.fastbus.jetstream;

import java.io.IOException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import io.nats.client.AuthenticationException;
import io.nats.client.Connection;
import io.nats.client.ErrorListener;
import io.nats.client.Message;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.ServerInfo;
import io.nats.client.impl.Headers;
import org.jspecify.annotations.Nullable;

/**
 * One connection to one server, with its threads. It never reconnects: the client's own
 * reconnection would resend what it had buffered, and stays with a server that answers
 * pings but has lost its cluster.
 */
final class Link implements ErrorListener {

	private final ExecutorService threads = Executors.newCachedThreadPool(Threads.factory("nats"));

	private final ScheduledExecutorService timer = Executors
		.newSingleThreadScheduledExecutor(Threads.factory("nats-timer"));

	private final Set<CompletableFuture<Message>> unanswered = ConcurrentHashMap.newKeySet();

	private final AtomicBoolean closed = new AtomicBoolean();

	private final Thread closer = Threads.create("nats-close", this::release);

	private volatile @Nullable Connection connection;

	private volatile @Nullable String lastError;

	private volatile long quorumAnsweredAt = System.nanoTime();

	/** Connects and subscribes, or fails with a {@link LogException}. */
	void open(Options.Builder options, String server, String subject, Consumer<byte[]> subscriber) {
		try {
			Connection opened = Nats.connect(options.noReconnect()
				.noEcho()
				.noResolveHostnames()
				.ignoreDiscoveredServers()
				.reportNoResponders()
				.errorListener(this)
				.executor(this.threads)
				.connectExecutor(this.threads)
				.callbackExecutor(this.threads)
				.scheduledExecutor(this.timer)
				.build());
			this.connection = opened;
			opened.createDispatcher((message) -> subscriber.accept(message.getData())).subscribe(subject);
		}
		catch (AuthenticationException ex) {
			throw new LogException(LogException.Kind.PERMANENT, server + " refused the login: " + ex.getMessage(),
					null);
		}
		catch (IOException | InterruptedException | RuntimeException ex) {
			// The client's own message has the address with its password, and no reason.
			awaitReason();
			throw new LogException(LogException.Kind.TRANSIENT, "cannot connect to " + server + because(), null);
		}
	}

	private void awaitReason() {
		this.threads.shutdown();
		try {
			this.threads.awaitTermination(100, TimeUnit.MILLISECONDS);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
	}

	boolean isOpen() {
		return !this.closed.get() && connection().getStatus() == Connection.Status.CONNECTED;
	}

	ServerInfo server() {
		return connection().getServerInfo();
	}

	/** Sends a request, and completes the reply with its answer or its failure. */
	@SuppressWarnings({ "FutureReturnValueIgnored", "CollectionUndefinedEquality" })
	void request(String subject, @Nullable Headers headers, byte[] body, Deadline deadline,
			CompletableFuture<Message> reply) {
		this.unanswered.add(reply);
		reply.whenComplete((message, failure) -> this.unanswered.remove(reply));
		connection().requestWithTimeout(subject, headers, body, deadline.remaining().plusSeconds(1))
			.whenComplete((message, failure) -> {
				if (failure != null) {
					reply.completeExceptionally(failure);
				}
				else {
					reply.complete(message);
				}
			});
	}

	void publish(String subject, byte[] body) {
		connection().publish(subject, body);
	}

	/** Notes an answer that the server could not have given without its cluster. */
	void quorumAnswered() {
		this.quorumAnsweredAt = System.nanoTime();
	}

	boolean hasQuorumAnsweredSince(long nanoTime) {
		return this.quorumAnsweredAt - nanoTime > 0;
	}

	/** Returns the last complaint of the server or the client, to end a message with. */
	String because() {
		String error = this.lastError;
		return (error != null) ? ": " + error : "";
	}

	@Override
	public void errorOccurred(Connection connection, String error) {
		this.lastError = error;
	}

	@Override
	public void exceptionOccurred(Connection connection, Exception exception) {
		Throwable cause = exception;
		for (int i = 0; i < 8 && cause.getCause() != null; i++) {
			cause = cause.getCause();
		}
		if (this.lastError == null) {
			this.lastError = cause.toString();
		}
	}

	/** Fails every request at once. The socket follows, since closing it can block. */
	void close() {
		if (this.closed.compareAndSet(false, true)) {
			this.unanswered.forEach((reply) -> reply.completeExceptionally(new IOException("closed")));
			this.closer.start();
		}
	}

	void awaitClosed(Deadline deadline) {
		Threads.join(this.closer, deadline);
	}

	private void release() {
		try {
			Connection opened = this.connection;
			if (opened != null) {
				opened.close();
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		finally {
			this.threads.shutdownNow();
			this.timer.shutdownNow();
		}
	}

	private Connection connection() {
		return Objects.requireNonNull(this.connection);
	}

}
