package dev.fastbus.bulk;

import java.time.Duration;

/**
 * Adapts a bulk's batches to how the database is coping. Other writers wait for the log's
 * lock while a batch is stored, so a batch doubles while it is quick and halves when it
 * is slow or fails.
 * <p>
 * "Slow" is measured against the smallest batches. Their time is the round trip and the
 * commit, which no smaller batch would save.
 */
final class BatchSize {

	static final int LEAST = 32;

	private static final long SLOW_NANOS = Duration.ofMillis(100).toNanos();

	private final int most;

	private int messages;

	private long fixedNanos;

	BatchSize(int most) {
		this.most = most;
		resize(LEAST);
	}

	int messages() {
		return this.messages;
	}

	void written(int count, long nanos) {
		this.fixedNanos = (count <= LEAST) ? nanos : Math.min(this.fixedNanos, nanos);
		if (nanos - this.fixedNanos > SLOW_NANOS) {
			shrink(count);
		}
		else if (count >= this.messages) {
			resize(2L * this.messages);
		}
	}

	void shrink(int count) {
		resize(count / 2);
	}

	private void resize(long messages) {
		this.messages = (int) Math.min(this.most, Math.max(LEAST, messages));
	}

}
