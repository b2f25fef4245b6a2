package dev.fastbus.actuate;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Objects;

import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.receive.ListenerOperations;
import org.jspecify.annotations.Nullable;

/**
 * One write operation of the endpoint. Whatever is wrong with it is an
 * {@link IllegalArgumentException} for the operator to read.
 *
 * @param operation what to do
 * @param listener the durable listener's name
 * @param sequence the entry or dead letter that it concerns
 * @param to where to move the listener
 */
record ListenerCommand(String operation, String listener, @Nullable Long sequence, @Nullable String to) {

	/** Runs the command, and says what it did. */
	String run(DefaultBus bus) {
		ListenerOperations operations = bus.listenerOperations();
		String name = this.operation.strip().toLowerCase(Locale.ROOT);
		switch (name) {
			case "pause" -> {
				requireOnly(false, false);
				operations.pause(this.listener);
				return "Paused. Calls in progress finish.";
			}
			case "resume" -> {
				requireOnly(false, false);
				operations.resume(this.listener);
				return "Resumed.";
			}
			case "retry" -> {
				return (this.sequence != null) ? retryDeadLetter(bus) : retryStopped(operations);
			}
			case "skip" -> {
				requireOnly(true, false);
				require(operations.skip(this.listener, sequenceGiven()),
						"It has not stopped at sequence " + this.sequence + ". Give a partition's failedSequence.");
				return "Skipped.";
			}
			case "discard" -> {
				requireOnly(true, false);
				require(bus.deadLetters().discard(this.listener, sequenceGiven()), noSuchDeadLetter());
				return "Discarded.";
			}
			case "move" -> {
				requireOnly(false, true);
				bus.durableListeners().move(this.listener, start(Objects.requireNonNull(this.to).strip()));
				return "Moved.";
			}
			default -> throw new IllegalArgumentException(
					"The operation must be pause, resume, retry, skip, discard or move, not '" + name + "'");
		}
	}

	private String retryDeadLetter(DefaultBus bus) {
		requireOnly(true, false);
		require(bus.deadLetters().retry(this.listener, sequenceGiven()), noSuchDeadLetter());
		return "The dead letter will be retried, and goes if that succeeds.";
	}

	private String retryStopped(ListenerOperations operations) {
		requireOnly(false, false);
		int restarted = operations.retry(this.listener);
		require(restarted > 0, "It has not stopped. To retry a dead letter, give its sequence.");
		return "Restarted " + restarted + " stopped partition(s).";
	}

	private static StartPosition start(String to) {
		if (to.equalsIgnoreCase("earliest")) {
			return StartPosition.earliest();
		}
		if (to.equalsIgnoreCase("now")) {
			return StartPosition.now();
		}
		try {
			return to.contains(":") ? StartPosition.since(Instant.parse(to)) : StartPosition.after(Position.parse(to));
		}
		catch (DateTimeParseException | IllegalArgumentException ex) {
			throw new IllegalArgumentException(
					"'to' must be earliest, now, a position, or a time such as 2030-01-31T08:00:00Z, not '" + to + "'",
					ex);
		}
	}

	// One that was ignored would do something else than the operator meant.
	private void requireOnly(boolean sequence, boolean to) {
		require((this.sequence != null) == sequence,
				this.operation + (sequence ? " needs a" : " takes no") + " 'sequence'");
		require((this.to != null) == to, this.operation + (to ? " needs a" : " takes no") + " 'to'");
	}

	private long sequenceGiven() {
		return Objects.requireNonNull(this.sequence);
	}

	private String noSuchDeadLetter() {
		return "'" + this.listener + "' has no dead letter with sequence " + this.sequence;
	}

	private static void require(boolean condition, String otherwise) {
		if (!condition) {
			throw new IllegalArgumentException(otherwise);
		}
	}

}
