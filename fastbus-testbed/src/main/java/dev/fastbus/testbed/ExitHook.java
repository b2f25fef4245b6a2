package dev.fastbus.testbed;

/** Closes a resource when the JVM exits, unless it was closed before. */
final class ExitHook {

	private final Thread thread;

	ExitHook(Runnable close) {
		this.thread = new Thread(close, "testbed-exit");
	}

	void register() {
		Runtime.getRuntime().addShutdownHook(this.thread);
	}

	void cancel() {
		try {
			Runtime.getRuntime().removeShutdownHook(this.thread);
		}
		catch (IllegalStateException ex) {
			// The JVM is already exiting, and closing twice is harmless.
		}
	}

}
