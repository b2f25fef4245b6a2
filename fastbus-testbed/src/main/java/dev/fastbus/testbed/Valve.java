package dev.fastbus.testbed;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Stalls or slows the threads of one link. */
final class Valve {

	private boolean silent;

	private boolean broken;

	private Duration delay = Duration.ZERO;

	synchronized void silence(boolean silent) {
		this.silent = silent;
		notifyAll();
	}

	synchronized void delay(Duration delay) {
		this.delay = delay;
		notifyAll();
	}

	synchronized void breakOff() {
		this.broken = true;
		notifyAll();
	}

	/** Blocks while the link is silent, and throws once it is cut. */
	synchronized void pass() throws IOException {
		try {
			while (this.silent && !this.broken) {
				wait();
			}
		}
		catch (InterruptedException ex) {
			throw new InterruptedIOException();
		}
		if (this.broken) {
			throw new IOException("The link is cut");
		}
	}

	synchronized void passAfterDelay() throws IOException {
		long start = System.nanoTime();
		try {
			long left = this.delay.toNanos();
			while (left > 0 && !this.broken) {
				TimeUnit.NANOSECONDS.timedWait(this, left);
				left = this.delay.toNanos() - (System.nanoTime() - start);
			}
		}
		catch (InterruptedException ex) {
			throw new InterruptedIOException();
		}
		pass();
	}

}
