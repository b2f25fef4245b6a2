package dev.fastbus.event;

import dev.fastbus.BroadcastEvent;

/**
 * Tells whether this thread is in a listener of a {@link BroadcastEvent}. Every instance
 * runs that listener, so what it would share with the others they have already.
 */
public final class ListenerScope {

	private static final ThreadLocal<Boolean> ACTIVE = new ThreadLocal<>();

	private ListenerScope() {
	}

	public static boolean isActive() {
		return ACTIVE.get() != null;
	}

	static void run(boolean scoped, Runnable listener) {
		if (!scoped || isActive()) {
			listener.run();
			return;
		}
		ACTIVE.set(true);
		try {
			listener.run();
		}
		finally {
			ACTIVE.remove();
		}
	}

}
