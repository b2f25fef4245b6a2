package dev.fastbus.spool;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

import dev.fastbus.Broadcaster;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Gives each test a spool directory and a new database behind a fault proxy.
 */
abstract class SpoolTestCase {

	static final String APPEND = ".append";

	final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private final List<TestInstance> instances = new ArrayList<>();

	@TempDir
	Path directory;

	TestInstance instance;

	Broadcaster start(String... properties) {
		this.instance = TestInstance.on(this.database, this.proxy.port())
			.with("fastbus.mode=store-and-forward", "fastbus.spool.directory=" + this.directory,
					"fastbus.spool.scan-interval=20ms", "fastbus.shutdown-timeout=200ms",
					"fastbus.retry.initial-backoff=10ms", "fastbus.retry.max-backoff=50ms")
			.with(properties)
			.start();
		this.instances.add(this.instance);
		return this.instance.broadcaster();
	}

	void stop(TestInstance instance) {
		this.instances.remove(instance);
		instance.close();
	}

	@AfterEach
	void closeAll() {
		try (this.database; this.proxy) {
			this.instances.forEach(TestInstance::close);
		}
	}

	void cutOff() {
		this.proxy.refuse();
		this.proxy.cutAll();
	}

	/** Leaves messages in the spool, with no process to forward them. */
	void leaveBehind(List<String> texts, String... properties) {
		Broadcaster broadcaster = start(properties);
		cutOff();
		texts.forEach((text) -> broadcaster.broadcast("orders", text));
		stop(this.instance);
		this.proxy.restore();
	}

	void flush() {
		assertThat(this.instance.broadcaster().flush(TIMEOUT).pending()).isZero();
	}

	SpoolStatus status() {
		return this.instance.bus().spool().spoolStatus();
	}

	double gauge(String name) {
		return this.instance.registry().get("fastbus.spool." + name).gauge().value();
	}

	List<String> stored() {
		return this.database
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence");
	}

	/** Counts the entries of the log that are no messages. */
	long notices() {
		return this.database
			.queryLong("SELECT sequence - (SELECT count(*) FROM fastbus_log.message) " + "FROM fastbus_log.head");
	}

	void refusePoison() {
		this.database.execute(
				"ALTER TABLE fastbus_log.batch ADD CONSTRAINT no_poison CHECK (position('poison'::bytea IN body) = 0)");
	}

	static List<String> texts(int count) {
		return IntStream.range(0, count).mapToObj((i) -> "message-" + (1000 + i)).toList();
	}

	static void eventually(ThrowingRunnable assertion) {
		await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(5)).untilAsserted(assertion);
	}

}
