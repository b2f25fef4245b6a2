package dev.fastbus.autoconfigure;

import org.springframework.context.SmartLifecycle;

/**
 * The order in which fastbus's parts start. They stop in reverse.
 */
final class Phases {

	/** Stops last, after requests and handlers have ended. */
	static final int SENDING = 0;

	static final int RECEIVING = 100;

	/** Listener methods, caches, events and STOMP. */
	static final int SUBSCRIBING = 200;

	/** A member's first renewal has its listeners' position and its caches' will. */
	static final int JOINING = 300;

	/** Stops before the web server begins to wait for open requests. */
	static final int STREAMING = SmartLifecycle.DEFAULT_PHASE;

	private Phases() {
	}

}
