package dev.fastbus.campaign.check;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Counts broken rules, and keeps a few examples of each.
 */
public final class Violations {

	private static final int EXAMPLES = 5;

	private final Map<Rule, Long> counts = new EnumMap<>(Rule.class);

	private final List<String> examples = new ArrayList<>();

	public synchronized void add(Rule rule, String example) {
		if (this.counts.merge(rule, 1L, Long::sum) <= EXAMPLES) {
			this.examples.add(rule + ": " + example);
		}
	}

	public synchronized Map<Rule, Long> counts() {
		return new EnumMap<>(this.counts);
	}

	public synchronized List<String> examples() {
		return List.copyOf(this.examples);
	}

	/**
	 * The ways in which the promise can be broken.
	 */
	public enum Rule {

		/** An accepted message has no outcome, or has two. */
		NOT_ONE_OUTCOME,

		/** The log holds a message, or an idempotency key, twice. */
		DUPLICATE,

		/** A message is not in the log, or not at its position, although it must be. */
		LOST,

		/** The log holds a message that was discarded, rejected or never sent. */
		RESURRECTED,

		/** The log holds one thread's messages in another order than it sent them. */
		REORDERED,

		/** A message and its transaction didn't share their fate. */
		NOT_ATOMIC,

		/** A valid message was refused. */
		REFUSED,

		/** A conditional message was stored, or discarded, against what the log held. */
		WRONG_CONDITION,

		/** A sender went on after a loss without a notice in its place. */
		NO_NOTICE,

		/** A receiver passed over an entry without a gap. */
		SILENT_HOLE,

		/** A receiver got something that the log's order doesn't allow. */
		WRONG_DELIVERY,

		/**
		 * A cache gave a value past the bound, after its own instance's write, or never
		 * committed.
		 */
		STALE,

		/** The meters disagree with each other, the error handlers or the receipts. */
		METERS,

		/** In calm, the workers don't own equal shares of the partitions. */
		UNEVEN,

		/** Healthy instances made no progress. */
		STALLED,

		/** A worker ran out of memory, or got an exception that no contract allows. */
		DIED

	}

}
