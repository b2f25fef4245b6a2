package dev.fastbus.support;

import java.util.UUID;
import java.util.stream.LongStream;

/**
 * The number by which a bus knows the messages that it accepted itself. It is the first
 * half of each of its writers' ids, which a log stores anyway, and so costs no bytes.
 */
public final class Origin {

	/** The origin of a message that came from SQL, or is not stored yet. */
	public static final long UNKNOWN = 0;

	// One for each start, the current one first.
	private volatile long[] numbers = { of(Ids.fresh()) };

	public static long of(UUID writer) {
		return writer.getMostSignificantBits();
	}

	public long current() {
		return this.numbers[0];
	}

	public UUID newWriterId() {
		return new UUID(current(), Ids.fresh().getLeastSignificantBits());
	}

	/**
	 * Takes a new number, so that processes restored from one checkpoint differ from now
	 * on. The earlier ones still count.
	 */
	public synchronized void renew() {
		this.numbers = LongStream.concat(LongStream.of(of(Ids.fresh())), LongStream.of(this.numbers)).toArray();
	}

	public boolean includes(long origin) {
		for (long number : this.numbers) {
			if (number == origin) {
				return true;
			}
		}
		return false;
	}

}
