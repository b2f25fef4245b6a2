package dev.fastbus.support;

import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;

/**
 * A payload is not what its receiver asked for. Neither the message nor the cause quotes
 * the payload.
 */
public final class UndecodablePayloadException extends FastbusException {

	private static final long serialVersionUID = 1L;

	// Causes can form a cycle.
	private static final int MAX_DEPTH = 8;

	public UndecodablePayloadException(String message, @Nullable Throwable cause) {
		super(message, cause);
	}

	/**
	 * Tells whether a handler failed to decode, even if it wrapped the exception.
	 * @param failure what the handler threw
	 * @return whether it is, was caused by or suppressed one of these
	 */
	public static boolean isBehind(Throwable failure) {
		return isBehind(failure, MAX_DEPTH);
	}

	private static boolean isBehind(@Nullable Throwable failure, int depth) {
		if (failure == null || depth == 0) {
			return false;
		}
		for (Throwable suppressed : failure.getSuppressed()) {
			if (isBehind(suppressed, depth - 1)) {
				return true;
			}
		}
		return failure instanceof UndecodablePayloadException || isBehind(failure.getCause(), depth - 1);
	}

}
