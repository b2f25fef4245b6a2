package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import io.nats.client.Options;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one {@link Link} open, to one server after another. Connecting takes a thread of
 * its own, so that each caller can stop waiting at its own deadline.
 */
final class Dialer {

	private static final Duration FIRST_TIMEOUT = Duration.ofSeconds(2);

	private static final Duration LONGEST_TIMEOUT = Duration.ofSeconds(16);

	private final List<ServerAddress> servers;

	private final Consumer<Options.Builder> customizer;

	private final String subject;

	private final Consumer<byte[]> subscriber;

	private final Runnable onConnect;

	private boolean running;

	private @Nullable CompletableFuture<Link> dialing;

	private volatile @Nullable Link link;

	private volatile Duration timeout = FIRST_TIMEOUT;

	private final AtomicInteger turn = new AtomicInteger(ThreadLocalRandom.current().nextInt());

	Dialer(List<ServerAddress> servers, Consumer<Options.Builder> customizer, String subject,
			Consumer<byte[]> subscriber, Runnable onConnect) {
		this.servers = servers;
		this.customizer = customizer;
		this.subject = subject;
		this.subscriber = subscriber;
		this.onConnect = onConnect;
	}

	synchronized void start() {
		this.running = true;
	}

	void stop(Deadline deadline) {
		Link last;
		synchronized (this) {
			this.running = false;
			last = this.link;
			this.link = null;
			if (this.dialing != null) {
				this.dialing.completeExceptionally(stopped());
			}
		}
		if (last != null) {
			last.close();
			last.awaitClosed(deadline);
		}
	}

	/** Returns the last link that was opened, which may have broken since. */
	@Nullable Link last() {
		return this.link;
	}

	Link link(Deadline deadline) {
		Link current = this.link;
		if (current != null && current.isOpen()) {
			return current;
		}
		try {
			return dial().get(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
		}
		catch (ExecutionException ex) {
			throw (ex.getCause() instanceof LogException known)
					? new LogException(known.kind(), Failures.text(known), null)
					: new LogException(LogException.Kind.TRANSIENT, "cannot connect: " + ex.getCause(), ex.getCause());
		}
		catch (TimeoutException ex) {
			throw Failures.unsent("timed out while connecting to " + this.servers);
		}
		catch (InterruptedException ex) {
			throw Failures.interrupted();
		}
	}

	private synchronized CompletableFuture<Link> dial() {
		Link current = this.link;
		if (!this.running) {
			throw stopped();
		}
		if (current != null) {
			if (current.isOpen()) {
				return CompletableFuture.completedFuture(current);
			}
			current.close();
		}
		if (this.dialing == null || this.dialing.isDone()) {
			CompletableFuture<Link> result = new CompletableFuture<>();
			Threads.create("nats-connect", () -> tryEachServer(result)).start();
			this.dialing = result;
		}
		return this.dialing;
	}

	private void tryEachServer(CompletableFuture<Link> result) {
		Throwable failure = stopped();
		Deadline slow = Deadline.after(this.timeout);
		try {
			for (int i = 0; i < this.servers.size() && !result.isDone(); i++) {
				try {
					connect(this.servers.get(Math.floorMod(this.turn.incrementAndGet(), this.servers.size())), result);
				}
				catch (Throwable ex) {
					failure = ex;
				}
			}
			// A lost attempt should be repeated soon, and a slow server waited for.
			this.timeout = (result.isDone() || !slow.hasPassed()) ? FIRST_TIMEOUT
					: Collections.min(List.of(this.timeout.multipliedBy(2), LONGEST_TIMEOUT));
		}
		finally {
			result.completeExceptionally(failure);
		}
	}

	private void connect(ServerAddress server, CompletableFuture<Link> result) {
		Options.Builder options = new Options.Builder().server(server.url())
			.connectionName("fastbus")
			.connectionTimeout(this.timeout);
		this.customizer.accept(options);
		Link opened = new Link();
		boolean kept = false;
		try {
			opened.open(options, server.toString(), this.subject, this.subscriber);
			this.onConnect.run();
			kept = keep(opened, result);
		}
		finally {
			if (!kept) {
				opened.close();
			}
		}
	}

	private synchronized boolean keep(Link opened, CompletableFuture<Link> result) {
		if (!result.isDone()) {
			this.link = opened;
		}
		return result.complete(opened);
	}

	private static LogException stopped() {
		return Failures.unsent("the store is stopped");
	}

}
