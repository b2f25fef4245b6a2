package dev.fastbus;

import java.util.Optional;

import org.jspecify.annotations.Nullable;

/**
 * What a conditional broadcast expects the last sequence to be. It is checked under the
 * log's lock, against the log as it is before the message's unit. A channel with no
 * retained message has the last sequence 0.
 *
 * @see OutgoingMessage#withExpectedSequence(ExpectedSequence)
 */
public final class ExpectedSequence {

	private final long sequence;

	private final boolean wholeBus;

	private final @Nullable String channel;

	private ExpectedSequence(long sequence, boolean wholeBus, @Nullable String channel) {
		if (sequence < 0) {
			throw new IllegalArgumentException("An expected sequence must be 0 or more, not " + sequence);
		}
		this.sequence = sequence;
		this.wholeBus = wholeBus;
		this.channel = channel;
	}

	/**
	 * Expects the last entry of the whole log, which may be a loss notice.
	 * @param sequence its sequence, or 0 for a log that never had one
	 * @return the expectation
	 */
	public static ExpectedSequence ofBus(long sequence) {
		return new ExpectedSequence(sequence, true, null);
	}

	/**
	 * Expects the last message on the channel of the message being sent.
	 * @param sequence its sequence, or 0 for none
	 * @return the expectation
	 */
	public static ExpectedSequence ofChannel(long sequence) {
		return new ExpectedSequence(sequence, false, null);
	}

	/**
	 * Expects the last message on a named channel.
	 * @param channel the channel, not a pattern
	 * @param sequence its last message's sequence, or 0 for none
	 * @return the expectation
	 */
	public static ExpectedSequence ofChannel(String channel, long sequence) {
		return new ExpectedSequence(sequence, false, Arguments.notNull(channel, "channel"));
	}

	public long sequence() {
		return this.sequence;
	}

	/**
	 * Returns the channel that is checked.
	 * @param message the message that carries this expectation
	 * @return the channel, or nothing if the whole bus is checked
	 */
	public Optional<String> channelFor(OutgoingMessage message) {
		if (this.wholeBus) {
			return Optional.empty();
		}
		return Optional.of((this.channel != null) ? this.channel : message.channel());
	}

}
