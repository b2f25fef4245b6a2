package dev.fastbus.store;

import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;

/**
 * Says why the database cannot hold the log, and what to do about it.
 */
public final class DatabaseSetupException extends FastbusException {

	private static final long serialVersionUID = 1L;

	private final String problem;

	private final String action;

	public DatabaseSetupException(String problem, String action, @Nullable Throwable cause) {
		super(problem + " " + action, cause);
		this.problem = problem;
		this.action = action;
	}

	public String problem() {
		return this.problem;
	}

	public String action() {
		return this.action;
	}

}
