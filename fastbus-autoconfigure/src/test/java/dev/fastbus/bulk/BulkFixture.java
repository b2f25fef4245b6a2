package dev.fastbus.bulk;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;

import dev.fastbus.Broadcaster;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;

import static org.awaitility.Awaitility.await;

/** A database behind a proxy, and one instance, for each test. */
abstract class BulkFixture {

	static final String APPEND = ".append";

	final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private @Nullable TestInstance instance;

	Broadcaster start(String... properties) {
		this.instance = TestInstance.on(this.database, this.proxy.port())
			.with("fastbus.retry.initial-backoff=5ms", "fastbus.retry.max-backoff=50ms",
					"fastbus.retry.max-attempts=10000")
			.with(properties)
			.start();
		return this.instance.broadcaster();
	}

	TestInstance instance() {
		return Objects.requireNonNull(this.instance);
	}

	@AfterEach
	void stop() {
		this.proxy.restore();
		try (this.database; this.proxy) {
			if (this.instance != null) {
				this.instance.close();
			}
		}
	}

	void refuseChannel(String channel) {
		this.database.execute("ALTER TABLE fastbus_log.batch ADD CHECK (strpos(channels, '" + channel + "') = 0)");
	}

	List<String> texts() {
		return this.database
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence");
	}

	static List<String> numbers(int first, int last) {
		return IntStream.rangeClosed(first, last).mapToObj(Integer::toString).toList();
	}

	/** Starts a call on its own thread, and returns once that is waiting. */
	static <T> Future<T> whenWaiting(Supplier<T> call) {
		FutureTask<T> task = new FutureTask<>(call::get);
		Thread thread = new Thread(task);
		thread.start();
		await().atMost(TestInstance.TIMEOUT)
			.pollInterval(Duration.ofMillis(5))
			.until(() -> thread.getState() == Thread.State.TIMED_WAITING);
		return task;
	}

}
