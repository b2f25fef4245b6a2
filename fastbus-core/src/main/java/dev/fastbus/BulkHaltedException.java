package dev.fastbus;

/**
 * A message of a {@link Bulk} failed, and nothing after it was or will be stored.
 */
public final class BulkHaltedException extends FastbusException {

	private static final long serialVersionUID = 1L;

	private final transient BulkResult result;

	public BulkHaltedException(String message, BulkResult result, Throwable cause) {
		super(message, cause);
		this.result = result;
	}

	/**
	 * Returns what became of every message added.
	 * @return the final result
	 */
	public BulkResult result() {
		return this.result;
	}

}
