package dev.fastbus.campaign.history;

import dev.fastbus.DeliveryMode;

/**
 * The receivers of a worker.
 */
public enum Listener {

	/** A listener method that gets every message. */
	EVERYTHING,

	/** A subscription to one mode, which naps so that retention overtakes it. */
	SLOW,

	/** One replay of the history after another. */
	REPLAY,

	/** A durable listener that writes what it gets to the database. */
	DURABLE;

	/** The partitions of a second durable listener on the same pattern. */
	public static final int PARTITIONS = 12;

	public static final String EVERYTHING_PATTERN = "load.**";

	public static final String SLOW_PATTERN = "load.report-and-discard.*";

	public static final String REPLAY_PATTERN = "load.*.options";

	public static final String DURABLE_PATTERN = "load.*.tx";

	/**
	 * Says what the pattern should match, without the help of the product's matcher.
	 */
	public boolean wants(Sender sender) {
		return switch (this) {
			case EVERYTHING -> true;
			case SLOW -> sender.mode() == DeliveryMode.REPORT_AND_DISCARD;
			case REPLAY -> sender.usesOptions();
			case DURABLE -> sender.usesTransactions();
		};
	}

}
