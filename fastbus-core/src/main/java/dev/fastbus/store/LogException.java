package dev.fastbus.store;

import dev.fastbus.FastbusException;
import dev.fastbus.support.ExpectedFailure;
import org.jspecify.annotations.Nullable;

/**
 * A failed call to a log, classified for the caller. Its message names the cause, such as
 * {@code 08001, connection refused}; neither it nor its causes hold a payload.
 */
public final class LogException extends FastbusException implements ExpectedFailure {

	private static final long serialVersionUID = 1L;

	private final Kind kind;

	public LogException(Kind kind, String message, @Nullable Throwable cause) {
		super(message, cause);
		this.kind = kind;
	}

	public Kind kind() {
		return this.kind;
	}

	/**
	 * What a failure says about the call and about trying again.
	 */
	public enum Kind {

		/** The call had no effect, and may work later. */
		TRANSIENT,

		/** The call may have taken effect, or still may. Trying again may work. */
		UNANSWERED,

		/** The call had no effect, because of the content of some of its messages. */
		CONTENT,

		/** The call had no effect, and won't until an operator acts. */
		PERMANENT;

		public boolean isRetryable() {
			return this == TRANSIENT || this == UNANSWERED;
		}

	}

}
