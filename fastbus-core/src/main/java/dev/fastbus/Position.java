package dev.fastbus;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A place in the log, valid on any instance. Keep it as its {@link #toString() text},
 * which is opaque and URL-safe, and is also its JSON.
 * <p>
 * A position names the batch of its entry as well as its number. Numbers are reused after
 * a restore or a failover to a lagging replica, and the batch is how fastbus notices.
 */
public final class Position {

	private static final byte VERSION = 1;

	private static final int CHECKED_BYTES = 1 + Long.BYTES + Long.BYTES;

	private static final Pattern TEXT = Pattern.compile("[A-Za-z0-9_-]{28}");

	private final long sequence;

	private final long batchId;

	private Position(long sequence, long batchId) {
		this.sequence = sequence;
		this.batchId = batchId;
	}

	/**
	 * Creates a position from its parts. Only a log knows matching ones: applications get
	 * positions from messages, subscriptions and {@link #parse}.
	 * @param sequence the number of the last entry at or before the position, or 0
	 * @param batchId the identity of that entry's batch
	 * @return the position
	 */
	public static Position of(long sequence, long batchId) {
		if (sequence < 0) {
			throw new IllegalArgumentException("A sequence must be 0 or more, not " + sequence);
		}
		return new Position(sequence, batchId);
	}

	/**
	 * Reads a position from its text.
	 * @param text the result of {@link #toString()}
	 * @return the position
	 * @throws IllegalArgumentException if the text is anything else
	 */
	@JsonCreator
	public static Position parse(String text) {
		if (!TEXT.matcher(Arguments.notNull(text, "position")).matches()) {
			throw malformed("expected the 28 letters, digits, '-' and '_' of Position.toString()");
		}
		ByteBuffer bytes = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text));
		if (bytes.getInt(CHECKED_BYTES) != checksum(bytes.array())) {
			throw malformed("its checksum does not match, so it was changed on the way");
		}
		if (bytes.get() != VERSION) {
			throw malformed("it was made by a newer version of fastbus");
		}
		return of(bytes.getLong(), bytes.getLong());
	}

	/**
	 * Returns the number of the last log entry at or before this position.
	 * @return the sequence, or 0 at the very start of a log
	 */
	public long sequence() {
		return this.sequence;
	}

	/**
	 * Returns the identity of that entry's batch.
	 * @return a number that means nothing but identity
	 */
	public long batchId() {
		return this.batchId;
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof Position that && this.sequence == that.sequence && this.batchId == that.batchId;
	}

	@Override
	public int hashCode() {
		return Long.hashCode(this.sequence * 31 + this.batchId);
	}

	@Override
	@JsonValue
	public String toString() {
		ByteBuffer bytes = ByteBuffer.allocate(CHECKED_BYTES + Integer.BYTES);
		bytes.put(VERSION).putLong(this.sequence).putLong(this.batchId).putInt(checksum(bytes.array()));
		return Base64.getUrlEncoder().encodeToString(bytes.array());
	}

	private static int checksum(byte[] bytes) {
		CRC32C crc = new CRC32C();
		crc.update(bytes, 0, CHECKED_BYTES);
		return (int) crc.getValue();
	}

	private static IllegalArgumentException malformed(String why) {
		return new IllegalArgumentException("Malformed position: " + why);
	}

}
