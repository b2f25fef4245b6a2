package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * A wait on a {@link Bulk} ran out of time or was interrupted. The call accepted nothing
 * and may be made again; earlier messages are still on their way.
 */
public final class BulkTimeoutException extends FastbusException {

	private static final long serialVersionUID = 1L;

	public BulkTimeoutException(String message, @Nullable Throwable cause) {
		super(message, cause);
	}

}
