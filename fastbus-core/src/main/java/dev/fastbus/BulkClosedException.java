package dev.fastbus;

/**
 * A {@link Bulk} was used after its commit or close.
 */
public final class BulkClosedException extends FastbusException {

	private static final long serialVersionUID = 1L;

	public BulkClosedException() {
		super("The bulk is committed or closed. Nothing was accepted. Open another to send more.");
	}

}
