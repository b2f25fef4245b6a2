package dev.fastbus;

/**
 * A {@link Bulk} was committed with no message.
 */
public final class EmptyBulkException extends FastbusException {

	private static final long serialVersionUID = 1L;

	public EmptyBulkException() {
		super("The bulk has no message to commit. If that is expected, close it without a commit.");
	}

}
