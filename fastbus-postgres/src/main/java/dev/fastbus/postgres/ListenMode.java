package dev.fastbus.postgres;

/**
 * Whether to use {@code LISTEN} to hear of new messages before the next poll.
 */
public enum ListenMode {

	/** Listen, unless the connection goes through a pooler. */
	AUTO,

	/** Listen even through a pooler, which must be in session mode. */
	ALWAYS,

	/** Only poll. */
	NEVER

}
