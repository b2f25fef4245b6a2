package dev.fastbus;

import java.util.Objects;
import java.util.OptionalLong;

import org.jspecify.annotations.Nullable;

/**
 * The fate of an accepted message. Each gets exactly one, and it never changes.
 */
public sealed interface Outcome {

	/**
	 * The log holds exactly one copy, as durably as the store's commit and replication
	 * settings make it.
	 */
	final class Stored implements Outcome {

		private final Position position;

		private final boolean duplicate;

		public Stored(Position position, boolean duplicate) {
			this.position = position;
			this.duplicate = duplicate;
		}

		/**
		 * Returns the message's number in the log.
		 * @return the sequence; for a unit, its first message's
		 */
		public long sequence() {
			return this.position.sequence();
		}

		public Position position() {
			return this.position;
		}

		/**
		 * Tells whether an earlier message had the same idempotency key.
		 * @return whether this broadcast stored nothing and the sequence is the earlier
		 * message's
		 */
		public boolean duplicate() {
			return this.duplicate;
		}

		@Override
		public boolean equals(@Nullable Object other) {
			return other instanceof Stored that && this.position.equals(that.position)
					&& this.duplicate == that.duplicate;
		}

		@Override
		public int hashCode() {
			return Objects.hash(this.position, this.duplicate);
		}

		@Override
		public String toString() {
			return (this.duplicate ? "already stored as " : "stored as ") + sequence();
		}

	}

	/**
	 * The message is certainly not stored, now or later.
	 */
	final class Discarded implements Outcome {

		private final DiscardReason reason;

		private final OptionalLong actualSequence;

		public Discarded(DiscardReason reason) {
			this(reason, OptionalLong.empty());
		}

		private Discarded(DiscardReason reason, OptionalLong actualSequence) {
			this.reason = reason;
			this.actualSequence = actualSequence;
		}

		/**
		 * Creates the outcome of a failed {@link ExpectedSequence}.
		 * @param actual the last sequence that the log had
		 * @return the outcome
		 */
		public static Discarded unexpectedSequence(long actual) {
			return new Discarded(DiscardReason.UNEXPECTED_SEQUENCE, OptionalLong.of(actual));
		}

		public DiscardReason reason() {
			return this.reason;
		}

		/**
		 * Returns the last sequence that the log had instead of the expected one.
		 * @return a value only for {@link DiscardReason#UNEXPECTED_SEQUENCE}
		 */
		public OptionalLong actualSequence() {
			return this.actualSequence;
		}

		@Override
		public boolean equals(@Nullable Object other) {
			return other instanceof Discarded that && this.reason == that.reason
					&& this.actualSequence.equals(that.actualSequence);
		}

		@Override
		public int hashCode() {
			return Objects.hash(this.reason, this.actualSequence);
		}

		@Override
		public String toString() {
			return "discarded (" + this.reason + ")";
		}

	}

	/**
	 * The database may have committed the message, or still may, and could not be asked
	 * in time. There is at most one copy.
	 */
	final class InDoubt implements Outcome {

		@Override
		public boolean equals(@Nullable Object other) {
			return other instanceof InDoubt;
		}

		@Override
		public int hashCode() {
			return 1;
		}

		@Override
		public String toString() {
			return "in doubt";
		}

	}

	/**
	 * At shutdown the message was still in the spool, or in the staging table of a
	 * committed {@code sync} transaction. Another process sees to it that it is stored
	 * once.
	 */
	final class Deferred implements Outcome {

		@Override
		public boolean equals(@Nullable Object other) {
			return other instanceof Deferred;
		}

		@Override
		public int hashCode() {
			return 2;
		}

		@Override
		public String toString() {
			return "deferred";
		}

	}

}
