package dev.fastbus.store;

import dev.fastbus.Position;

/**
 * A request for the batches that follow a position.
 *
 * @param after the last entry that the caller has
 * @param through no batch that starts past this sequence is wanted
 * @param pattern lets the log skip batches with no matching message; notices are never
 * skipped
 * @param maxBytes the page ends with the batch that reaches about this
 * {@link LogMessage#weight() weight}. A log that has to copy what it returns gives a
 * batch of over twice this weight a slice at a time
 * @param live whether this is the instance's one live reader, which has a connection to
 * itself so that replays cannot delay it
 * @param wanted in the batches that it returns, the log may put
 * {@link LogMessage#OMITTED} in place of any message that doesn't match this, unless its
 * channel is internal. A log that gains nothing by that ignores it
 */
public record Read(Position after, long through, ChannelPattern pattern, long maxBytes, boolean live,
		ChannelPattern wanted) {

	public Read(Position after, long through, ChannelPattern pattern, long maxBytes, boolean live) {
		this(after, through, pattern, maxBytes, live, pattern);
	}

}
