package dev.fastbus.broadcast;

import java.time.Duration;
import java.time.Instant;

import dev.fastbus.DeliveryMode;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * Something that holds accepted messages until they have an outcome, and so takes part in
 * flushes, meters and shutdown.
 * <p>
 * Stopping has three steps, each taken on every outbox before the next, so that all
 * outboxes drain at once: {@link #close}, {@link #awaitDrain} and {@link #finish}. A
 * finished outbox can be started again. One whose start failed is stopped too.
 */
public interface Outbox {

	/**
	 * Returns the mode under which this outbox's messages are counted.
	 * @return the mode
	 */
	DeliveryMode mode();

	void start();

	/**
	 * Takes new writer ids while running, because the process may be one of several that
	 * were restored from a checkpoint.
	 */
	default void renewIds() {
	}

	/**
	 * Notes what has been accepted so far.
	 * @return a way to wait for just that
	 */
	Flush beginFlush();

	/**
	 * Describes the outbox without waiting on the database.
	 * @return a snapshot
	 */
	Status status();

	/**
	 * Stops accepting, without waiting.
	 * @param drain the deadlines of this shutdown
	 */
	void close(Drain drain);

	/** Waits, until {@link Drain#attempts()} at most, for the outbox to empty. */
	void awaitDrain();

	/** Gives whatever is left an outcome by {@link Drain#end()}, and ends its threads. */
	void finish();

	/**
	 * A wait for the messages accepted before some moment.
	 */
	interface Flush {

		/**
		 * Waits for their outcomes. An interrupt ends the wait and stays set.
		 * @param deadline when to give up
		 * @return how many still have none
		 */
		long await(Deadline deadline);

	}

	/**
	 * The deadlines of a shutdown.
	 *
	 * @param attempts when writing ends; the time after it is for settling what is
	 * unanswered
	 * @param end when everything must have an outcome
	 */
	record Drain(Deadline attempts, Deadline end) {
	}

	/**
	 * What an outbox holds.
	 *
	 * @param messages how many messages have no outcome yet
	 * @param bytes their size
	 * @param oldestAge how long ago the oldest was accepted, or zero
	 * @param lastFailure the last failed write, if there ever was one
	 */
	record Status(long messages, long bytes, Duration oldestAge, @Nullable LastFailure lastFailure) {

		/** The status of an outbox that never held anything. */
		public static final Status IDLE = new Status(0, 0, Duration.ZERO, null);

		public Status with(@Nullable LastFailure lastFailure) {
			return new Status(this.messages, this.bytes, this.oldestAge, lastFailure);
		}

		public Status plus(Status other) {
			return new Status(this.messages + other.messages, this.bytes + other.bytes,
					(this.oldestAge.compareTo(other.oldestAge) > 0) ? this.oldestAge : other.oldestAge,
					LastFailure.moreTelling(this.lastFailure, other.lastFailure));
		}

	}

	/**
	 * Says, for an error message, whether an outage or a slow database is to blame.
	 * @param failure an outbox's last failure
	 * @return a clause
	 */
	static String describe(@Nullable LastFailure failure) {
		if (failure == null || !failure.ongoing()) {
			return "no write has failed lately, so the database is slower than the senders";
		}
		return "the last write failed " + Duration.between(failure.at(), Instant.now()).toSeconds() + "s ago ("
				+ failure.message() + ")";
	}

}
