package dev.fastbus.support;

import java.time.Instant;

import org.jspecify.annotations.Nullable;

/**
 * The last failure of a recurring activity.
 *
 * @param cause what it threw
 * @param at when
 * @param ongoing whether no attempt has worked since
 */
public record LastFailure(Throwable cause, Instant at, boolean ongoing) {

	/**
	 * Picks the failure to show for two activities. One's recovery must not hide that the
	 * other is still failing.
	 * @param one a failure, if any
	 * @param other another, if any
	 * @return the one that is ongoing, or else the later
	 */
	public static @Nullable LastFailure moreTelling(@Nullable LastFailure one, @Nullable LastFailure other) {
		if (one == null || other == null) {
			return (one != null) ? one : other;
		}
		boolean first = (one.ongoing != other.ongoing) ? one.ongoing : one.at.isAfter(other.at);
		return first ? one : other;
	}

	public String message() {
		return (this.cause instanceof ExpectedFailure) ? String.valueOf(this.cause.getMessage())
				: this.cause.toString();
	}

}
