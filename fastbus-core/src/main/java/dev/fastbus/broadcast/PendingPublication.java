package dev.fastbus.broadcast;

import org.jspecify.annotations.Nullable;

/**
 * The outcome that one holder of units is in the middle of publishing. After an error the
 * holder must {@link #finish} it before looking at its units again: a second
 * {@link Publication} of the same units would count and report them twice. Not
 * thread-safe.
 */
public final class PendingPublication {

	private final Outcomes outcomes;

	private @Nullable Publication pending;

	public PendingPublication(Outcomes outcomes) {
		this.outcomes = outcomes;
	}

	public void publish(Publication next) {
		begin(next);
		finish();
	}

	/**
	 * Takes on an outcome for {@link #finish}, which needs no memory if none is pending.
	 */
	void begin(Publication next) {
		finish();
		this.pending = next;
	}

	/** Makes the pending outcome known, as far as it isn't yet. */
	public void finish() {
		if (this.pending != null) {
			this.outcomes.publish(this.pending);
			this.pending = null;
		}
	}

	boolean isEmpty() {
		return this.pending == null;
	}

}
