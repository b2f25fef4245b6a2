package dev.fastbus.receive;

import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.DeadLetter;
import dev.fastbus.DeadLetters;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DeadLetterStore.Cause;
import dev.fastbus.store.DeadLetterStore.Letter;
import dev.fastbus.support.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * {@link DeadLetters} on a {@link DeadLetterStore}.
 */
public final class StoredDeadLetters implements DeadLetters {

	private static final Logger logger = LoggerFactory.getLogger(StoredDeadLetters.class);

	// Causes can form a cycle, and a message can quote megabytes.
	private static final int MAX_CAUSES = 16;

	private static final int MAX_LINE = 2000;

	private final DurableListener.Shared shared;

	private final DeadLetterStore store;

	public StoredDeadLetters(DurableSubscriptions subscriptions) {
		this.shared = subscriptions.shared();
		this.store = this.shared.store().deadLetters();
	}

	static Cause cause(Throwable failure) {
		String text = Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
			.limit(MAX_CAUSES)
			.distinct()
			.map(StoredDeadLetters::line)
			.collect(Collectors.joining("\nCaused by: "));
		return new Cause(failure.getClass().getName(), text);
	}

	private static String line(Throwable failure) {
		String type = failure.getClass().getName();
		try {
			String message = failure.getMessage();
			return (message != null) ? type + ": " + message.substring(0, Math.min(message.length(), MAX_LINE)) : type;
		}
		catch (RuntimeException ex) {
			return type;
		}
	}

	static ReceivedMessage message(Letter letter, MessageFactory factory) {
		return factory.of(letter.copy().message(), letter.summary().position(), letter.copy().timestamp());
	}

	@Override
	public List<DeadLetter> list(String listener, int limit) {
		Text.requireName(listener, StoredDurableListeners.NAME);
		if (limit < 1) {
			throw new IllegalArgumentException("The limit must be 1 or more, not " + limit);
		}
		// One request for each, so that none has to carry many large payloads in time.
		return StoredDurableListeners.asking("list the dead letters of '" + listener + "'",
				() -> this.store.list(listener, limit, this.shared.deadline())
					.stream()
					.map((summary) -> this.store.find(listener, summary.position(), this.shared.deadline()))
					.filter(Objects::nonNull)
					.map(this::view)
					.toList());
	}

	private DeadLetter view(Letter letter) {
		return new View(message(letter, this.shared.subscriptions().factory()), letter.copy().attempts(),
				letter.copy().cause().text(), letter.summary().failedAt());
	}

	@Override
	public boolean retry(String listener, long sequence) {
		return change(listener, sequence, "retry", "is to be retried",
				() -> this.store.requestRetry(listener, sequence, this.shared.deadline()));
	}

	@Override
	public boolean discard(String listener, long sequence) {
		return change(listener, sequence, "discard", "was discarded",
				() -> this.store.discard(listener, sequence, this.shared.deadline()));
	}

	private boolean change(String listener, long sequence, String action, String result, Supplier<Boolean> request) {
		Text.requireName(listener, StoredDurableListeners.NAME);
		boolean found = StoredDurableListeners
			.asking(action + " the dead letter " + sequence + " of '" + listener + "'", request);
		if (found) {
			logger.info("The dead letter {} of the durable listener '{}' {}", sequence, listener, result);
			this.shared.wake().run();
		}
		return found;
	}

	private record View(ReceivedMessage message, int attempts, String error, Instant failedAt) implements DeadLetter {

		// The error may quote the payload, and this may be logged.
		@Override
		public String toString() {
			return "DeadLetter[" + this.message + ", " + this.attempts + " attempts]";
		}

	}

}
