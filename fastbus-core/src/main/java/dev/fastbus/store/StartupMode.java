package dev.fastbus.store;

/**
 * What start-up does when the database is away.
 */
public enum StartupMode {

	/** Stop the application. */
	FAIL,

	/** Keep trying until the start-up timeout, then stop the application. */
	WAIT,

	/** Let the application start, and keep trying in the background. */
	BACKGROUND

}
