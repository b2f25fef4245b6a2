package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

import dev.fastbus.store.ConnectionMonitor;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import io.nats.client.JetStreamStatusException;
import io.nats.client.Message;
import io.nats.client.impl.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Sends requests with a deadline, and classifies their failures. A link that has fallen
 * silent is closed, so that the next request goes to another server.
 */
final class Requests {

	/** The server's default for {@code max_payload}. */
	private static final int USUAL_MAX_PAYLOAD = 1 << 20;

	// A request that had less time than this says nothing about its link.
	private static final long SILENCE_NANOS = 300_000_000;

	// A stream that is electing a leader drops requests without a word.
	private static final Duration FIRST_REPEAT = Duration.ofMillis(500);

	private final Dialer dialer;

	private final ConnectionMonitor monitor;

	Requests(Dialer dialer, ConnectionMonitor monitor) {
		this.dialer = dialer;
		this.monitor = monitor;
	}

	Request send(Kind kind, String subject, @Nullable Headers headers, byte[] body, Deadline deadline) {
		Failures.requireTime(deadline);
		Request request = new Request(link(deadline), kind, subject, headers, body, deadline);
		request.send();
		return request;
	}

	Link link(Deadline deadline) {
		try {
			return this.dialer.link(deadline);
		}
		catch (LogException ex) {
			throw Thread.currentThread().isInterrupted() ? ex : noted(ex);
		}
	}

	/** Has the next request go to another server. */
	void leaveServer() {
		Link link = this.dialer.last();
		if (link != null) {
			link.close();
		}
	}

	/** Publishes what nobody depends on, if a link is open. */
	void tell(String subject, byte[] body) {
		Link link = this.dialer.last();
		try {
			if (link != null && link.isOpen()) {
				link.publish(subject, body);
			}
		}
		catch (IllegalStateException ignored) {
			// It closed just now.
		}
	}

	long maxPayload() {
		Link link = this.dialer.last();
		return (link != null) ? link.server().getMaxPayload() : USUAL_MAX_PAYLOAD;
	}

	LogException noted(LogException failure) {
		this.monitor.failed(failure);
		return failure;
	}

	/**
	 * What a request does.
	 */
	enum Kind {

		/** May be repeated. */
		READ,

		/** May change something. */
		WRITE

	}

	/**
	 * A request on its way.
	 */
	final class Request {

		private final CompletableFuture<Message> reply = new CompletableFuture<>();

		private final long sentAt = System.nanoTime();

		private final Link link;

		private final Kind kind;

		private final String subject;

		private final @Nullable Headers headers;

		private final byte[] body;

		private final Deadline deadline;

		private Request(Link link, Kind kind, String subject, @Nullable Headers headers, byte[] body,
				Deadline deadline) {
			this.link = link;
			this.kind = kind;
			this.subject = subject;
			this.headers = headers;
			this.body = body;
			this.deadline = deadline;
		}

		private void send() {
			try {
				this.link.request(this.subject, this.headers, this.body, this.deadline, this.reply);
			}
			catch (RuntimeException ex) {
				this.reply.completeExceptionally(ex);
			}
		}

		byte[] await() {
			for (Duration wait = FIRST_REPEAT;; wait = wait.multipliedBy(2)) {
				try {
					byte[] data = this.reply
						.get(Math.min(wait.toNanos(), this.deadline.remainingNanos()), TimeUnit.NANOSECONDS)
						.getData();
					return (data != null) ? data : new byte[0];
				}
				catch (TimeoutException ex) {
					if (this.deadline.hasPassed()) {
						throw timedOut();
					}
					if (this.kind == Kind.READ) {
						send();
					}
				}
				catch (ExecutionException | CancellationException ex) {
					throw failed(ex);
				}
				catch (InterruptedException ex) {
					Thread.currentThread().interrupt();
					throw unanswered("interrupted while waiting for JetStream");
				}
			}
		}

		/** Notes that the answer has come from a working stream. */
		void answeredByQuorum() {
			this.link.quorumAnswered();
			Requests.this.monitor.answered();
		}

		private LogException timedOut() {
			LogException failure = unanswered("JetStream did not answer in time" + this.link.because());
			if (System.nanoTime() - this.sentAt < SILENCE_NANOS || this.link.hasQuorumAnsweredSince(this.sentAt)) {
				return failure;
			}
			this.link.close();
			return noted(failure);
		}

		private LogException failed(Exception failure) {
			if (failure.getCause() instanceof JetStreamStatusException) {
				return noted(Failures.unsent("no JetStream server answers on " + this.subject));
			}
			this.link.close();
			return noted(unanswered("the connection to NATS broke" + this.link.because()));
		}

		private LogException unanswered(String why) {
			return new LogException(
					(this.kind == Kind.WRITE) ? LogException.Kind.UNANSWERED : LogException.Kind.TRANSIENT, why, null);
		}

	}

}
