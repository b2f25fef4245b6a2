package dev.fastbus;

import java.time.Duration;
import java.util.function.Consumer;

/**
 * What a {@link Bulk} does on failure, and how far it may run ahead of the database.
 * Immutable.
 */
public final class BulkOptions {

	private static final BulkOptions HALTING = new BulkOptions(true, (loss) -> {
	}, 32_000, 16L * 1024 * 1024, Duration.ofMinutes(1));

	private final boolean halts;

	private final Consumer<BulkLoss> lossListener;

	private final int maxPendingMessages;

	private final long maxPendingBytes;

	private final Duration maxStall;

	private BulkOptions(boolean halts, Consumer<BulkLoss> lossListener, int maxPendingMessages, long maxPendingBytes,
			Duration maxStall) {
		this.halts = halts;
		this.lossListener = lossListener;
		this.maxPendingMessages = maxPendingMessages;
		this.maxPendingBytes = maxPendingBytes;
		this.maxStall = maxStall;
	}

	/**
	 * Stores nothing after the first failure, so that the log holds a prefix of the bulk.
	 * @return the options, with the default limits
	 */
	public static BulkOptions haltOnFailure() {
		return HALTING;
	}

	/**
	 * Goes on after a failure.
	 * @return the options, with the default limits
	 */
	public static BulkOptions continueOnFailure() {
		return new BulkOptions(false, HALTING.lossListener, HALTING.maxPendingMessages, HALTING.maxPendingBytes,
				HALTING.maxStall);
	}

	/**
	 * Tells a listener of every lost range, however many there are. It runs on a thread
	 * that calls {@code add}, {@code commit} or {@code close}. If it throws, that is
	 * logged.
	 * @param listener the listener
	 * @return new options
	 */
	public BulkOptions withLossListener(Consumer<BulkLoss> listener) {
		return new BulkOptions(this.halts, Arguments.notNull(listener, "loss listener"), this.maxPendingMessages,
				this.maxPendingBytes, this.maxStall);
	}

	/**
	 * Sets how much may be without an outcome before {@code add} stalls. One message is
	 * let in whatever its size.
	 * @param messages the most messages; 32,000 by default
	 * @param bytes the most bytes of payloads and headers; 16MB by default
	 * @return new options
	 */
	public BulkOptions withMaxPending(int messages, long bytes) {
		if (messages < 1 || bytes < 1) {
			throw new IllegalArgumentException(
					"The most pending messages and bytes must be 1 or more, not " + messages + " and " + bytes);
		}
		return new BulkOptions(this.halts, this.lossListener, messages, bytes, this.maxStall);
	}

	/**
	 * Sets how long one {@code add} may stall.
	 * @param maxStall zero or more; one minute by default
	 * @return new options
	 */
	public BulkOptions withMaxStall(Duration maxStall) {
		if (Arguments.notNull(maxStall, "longest stall").isNegative()) {
			throw new IllegalArgumentException("The longest stall must be zero or more, not " + maxStall);
		}
		return new BulkOptions(this.halts, this.lossListener, this.maxPendingMessages, this.maxPendingBytes, maxStall);
	}

	public boolean halts() {
		return this.halts;
	}

	public Consumer<BulkLoss> lossListener() {
		return this.lossListener;
	}

	public int maxPendingMessages() {
		return this.maxPendingMessages;
	}

	public long maxPendingBytes() {
		return this.maxPendingBytes;
	}

	public Duration maxStall() {
		return this.maxStall;
	}

}
