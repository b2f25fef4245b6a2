package dev.fastbus.testbed.contract;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.Position;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.Store;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;

/**
 * The tests of one part of a store. Each gets a new, started store.
 */
abstract class PartContract {

	private Store store;

	abstract StoreContract suite();

	Store store() {
		return this.store;
	}

	@BeforeEach
	void startStore() {
		this.store = suite().createStore();
		this.store.start((event) -> {
		});
	}

	@AfterEach
	void closeStore() {
		this.store.close();
	}

	/** Stores one batch of messages whose payloads are their channels. */
	Position send(String... channels) {
		return LogFixtures.store(this.store.log(),
				Stream.of(channels).map((channel) -> LogFixtures.message(channel, channel)).toArray(LogMessage[]::new));
	}

	long trim(Limits limits) {
		return this.store.trimmer().trim(limits, soon()).entries();
	}

	/** Runs a task on several threads at once. */
	static <T> List<T> race(int threads, IntFunction<T> task) throws Exception {
		ExecutorService executor = Executors.newFixedThreadPool(threads);
		try {
			List<T> results = new ArrayList<>();
			for (Future<T> result : executor
				.invokeAll(IntStream.range(0, threads).<Callable<T>>mapToObj((i) -> () -> task.apply(i)).toList())) {
				results.add(result.get());
			}
			return results;
		}
		finally {
			executor.shutdownNow();
		}
	}

}
