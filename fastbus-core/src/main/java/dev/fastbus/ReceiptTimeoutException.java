package dev.fastbus;

/**
 * A wait on a {@link Receipt} ended before there was an outcome. The message is still on
 * its way and will get one.
 */
public final class ReceiptTimeoutException extends FastbusException {

	private static final long serialVersionUID = 1L;

	public ReceiptTimeoutException(String message) {
		super(message);
	}

}
