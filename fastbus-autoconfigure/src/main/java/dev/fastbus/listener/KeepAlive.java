package dev.fastbus.listener;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.log.Deadline;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the JVM running. All other threads of fastbus are daemons, so an application that
 * only listens would exit as soon as it had started.
 */
final class KeepAlive {

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private @Nullable Thread thread;

	synchronized void start() {
		if (this.thread == null) {
			this.thread = Threads.create("keep-alive", KeepAlive::parkUntilInterrupted);
			this.thread.setDaemon(false);
			this.thread.start();
		}
	}

	synchronized void stop() {
		if (this.thread != null) {
			this.thread.interrupt();
			Threads.join(this.thread, Deadline.after(STOP_TIMEOUT));
			this.thread = null;
		}
	}

	private static void parkUntilInterrupted() {
		while (!Thread.currentThread().isInterrupted()) {
			LockSupport.park();
		}
	}

}
