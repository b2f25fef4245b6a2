package dev.fastbus.receive;

import dev.fastbus.FastbusException;
import dev.fastbus.support.ExpectedFailure;

/**
 * Stands in for what a listener threw wherever an operator sees it. It keeps only the
 * class, since an exception's message may quote the payload.
 */
final class CallFailedException extends FastbusException implements ExpectedFailure {

	private static final long serialVersionUID = 1L;

	CallFailedException(Object entry, Throwable cause) {
		this(cause.getClass().getName() + " at " + entry);
	}

	CallFailedException(String message) {
		super(message);
	}

	CallFailedException butFor(String reason) {
		return new CallFailedException(getMessage() + ", and " + reason);
	}

}
