package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;

/**
 * The clock of one measurement, which also checks the count that it is given.
 */
final class Run {

	/** The bound on waits that should be short. */
	static final Duration TIMEOUT = Duration.ofMinutes(2);

	private final long start = System.nanoTime();

	private final long nanos;

	Run(Duration length) {
		this.nanos = length.toNanos();
	}

	static Run whenQuiet(Duration length) throws InterruptedException {
		awaitQuiet();
		return new Run(length);
	}

	/**
	 * Waits a little for this JVM to be idle. The start of an application leaves the
	 * compiler busy, which on a small machine takes a core from the contender.
	 */
	static void awaitQuiet() throws InterruptedException {
		Run patience = new Run(Duration.ofSeconds(3));
		Duration before;
		do {
			before = processorTime();
			Thread.sleep(50);
		}
		while (processorTime().minus(before).toMillis() > 10 && patience.goesOn());
	}

	private static Duration processorTime() {
		return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
	}

	boolean goesOn() {
		return System.nanoTime() - this.start < this.nanos;
	}

	double millis() {
		return (double) (System.nanoTime() - this.start) / 1e6;
	}

	/**
	 * Stops the clock, then asks how many messages really arrived.
	 * @return messages per second
	 */
	double rate(long sent, Callable<Long> arrived) throws Exception {
		double rate = (double) sent * 1000 / millis();
		expect(sent, arrived.call());
		return rate;
	}

	/**
	 * Waits for work in the background.
	 */
	static void await(BooleanSupplier done) throws InterruptedException {
		for (Run run = new Run(TIMEOUT); !done.getAsBoolean(); Thread.sleep(100)) {
			expect(1, run.goesOn() ? 1 : 0);
		}
	}

	static void expect(long expected, long actual) {
		if (actual != expected) {
			throw new IllegalStateException("Expected " + expected + " but found " + actual);
		}
	}

	static long inParallel(int threads, Callable<Long> sender) throws Exception {
		return inParallel(Collections.nCopies(threads, sender));
	}

	/**
	 * Runs senders on threads of their own.
	 * @return the sum of what they sent
	 */
	static long inParallel(List<Callable<Long>> senders) throws Exception {
		ExecutorService threads = Executors.newFixedThreadPool(senders.size());
		try {
			long sent = 0;
			for (Future<Long> sender : threads.invokeAll(senders)) {
				sent += sender.get();
			}
			return sent;
		}
		finally {
			threads.shutdownNow();
		}
	}

}
