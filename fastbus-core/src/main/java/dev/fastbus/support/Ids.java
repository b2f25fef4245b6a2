package dev.fastbus.support;

import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.UUID;

/**
 * Draws the ids that no two processes may share.
 * <p>
 * {@link UUID#randomUUID()} may come from a generator whose state is on the heap, and so
 * is the same in every process restored from one checkpoint. A seed comes from the
 * operating system each time.
 */
public final class Ids {

	private static final SecureRandom SOURCE = source();

	private Ids() {
	}

	public static UUID fresh() {
		ByteBuffer seed = ByteBuffer.wrap(SOURCE.generateSeed(2 * Long.BYTES));
		return new UUID(seed.getLong(), seed.getLong());
	}

	private static SecureRandom source() {
		try {
			// The default takes its seeds from /dev/random, which blocks on older
			// kernels.
			return SecureRandom.getInstance("NativePRNGNonBlocking");
		}
		catch (NoSuchAlgorithmException ex) {
			return new SecureRandom();
		}
	}

}
