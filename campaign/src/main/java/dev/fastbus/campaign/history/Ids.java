package dev.fastbus.campaign.history;

import java.util.List;

/**
 * A message's id, from which its {@link Contents} follow. It holds the <em>life</em> (one
 * run of one worker process), the sender and a number that the sender counts up from 0.
 */
public final class Ids {

	/** Stands in the audit for one of fastbus's own messages. */
	public static final long INTERNAL = -1;

	private static final List<Sender> SENDERS = List.of(Sender.values());

	private Ids() {
	}

	public static long first(int life, Sender sender) {
		return ((long) life << 40) | ((long) SENDERS.indexOf(sender) << 32);
	}

	public static int life(long id) {
		return (int) (id >>> 40);
	}

	public static Sender sender(long id) {
		return SENDERS.get((int) (id >>> 32) & 0xff);
	}

	public static int number(long id) {
		return (int) id;
	}

	public static String describe(long id) {
		return sender(id) + " message " + number(id) + " of life " + life(id);
	}

}
