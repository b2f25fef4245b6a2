package dev.fastbus.listener;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the JVM running. All other threads of fastbus are daemons, so an application that
 * only listens would exit as soon as it had started.
 */
final class KeepAlive {

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private volatile @Nullable Thread thread;

	synchronized void start() {
		Thread thread = this.thread;
		if (thread == null || !thread.isAlive()) {
			thread = Threads.create("keep-alive", this::parkUntilStopped);
			thread.setDaemon(false);
			this.thread = thread;
			thread.start();
		}
	}

	synchronized void stop() {
		Thread thread = this.thread;
		if (thread != null) {
			this.thread = null;
			LockSupport.unpark(thread);
			Threads.join(thread, Deadline.after(STOP_TIMEOUT));
		}
	}

	// It allocates nothing, so only a stray interrupt could end it early.
	private void parkUntilStopped() {
		while (Thread.currentThread().equals(this.thread)) {
			LockSupport.park();
			Thread.interrupted();
		}
	}

}
