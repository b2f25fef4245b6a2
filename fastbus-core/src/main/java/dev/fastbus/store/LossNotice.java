package dev.fastbus.store;

import java.util.Set;

/**
 * A log entry that says a sender discarded, or is in doubt about, some messages. They
 * never got a number, so without it they would leave no hole for receivers to see.
 *
 * @param channels their channels, or none if it may have been any channel
 */
public record LossNotice(Set<String> channels) {

	/** A notice for every receiver. */
	public static final LossNotice ANY_CHANNEL = new LossNotice(Set.of());

	public boolean concerns(ChannelPattern pattern) {
		return this.channels.isEmpty() || this.channels.stream().anyMatch(pattern::matches);
	}

}
