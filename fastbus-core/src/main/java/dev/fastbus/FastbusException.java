package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * The root of every exception that fastbus throws, other than
 * {@link IllegalArgumentException} for a bad argument.
 */
public class FastbusException extends RuntimeException {

	private static final long serialVersionUID = 1L;

	public FastbusException(String message) {
		super(message);
	}

	public FastbusException(String message, @Nullable Throwable cause) {
		super(message, cause);
	}

}
