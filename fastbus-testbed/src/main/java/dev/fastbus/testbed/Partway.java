package dev.fastbus.testbed;

import java.nio.ByteBuffer;
import java.util.function.ToIntFunction;

/** How much of a request reaches the server before a fault hits it. */
public final class Partway {

	private final ToIntFunction<ByteBuffer> offset;

	private Partway(ToIntFunction<ByteBuffer> offset) {
		this.offset = offset;
	}

	/** The first bytes, or all of a request that is no longer. */
	public static Partway bytes(int count) {
		if (count < 0) {
			throw new IllegalArgumentException("The count is negative: " + count);
		}
		return new Partway((request) -> Math.min(count, request.limit()));
	}

	/** A share of the bytes, from 0 for none to 1 for all. */
	public static Partway fraction(double share) {
		if (!(share >= 0 && share <= 1)) {
			throw new IllegalArgumentException("The share isn't between 0 and 1: " + share);
		}
		return new Partway((request) -> (int) Math.round(share * request.limit()));
	}

	/**
	 * Everything before the last protocol message of a type, such as {@code 'E'} for
	 * Execute or {@code 'S'} for Sync, or nothing of a request that has none.
	 */
	public static Partway beforeLast(char type) {
		return new Partway((request) -> {
			int last = 0;
			for (int at = 0; at < request.limit(); at += 1 + request.getInt(at + 1)) {
				if (request.get(at) == type) {
					last = at;
				}
			}
			return last;
		});
	}

	int offsetIn(ByteBuffer request) {
		return this.offset.applyAsInt(request);
	}

}
