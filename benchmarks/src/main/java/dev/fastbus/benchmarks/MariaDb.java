package dev.fastbus.benchmarks;

import java.sql.Connection;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

import dev.fastbus.Broadcaster;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;

import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * fastbus against rows and polling, on one MariaDB whose commits sync both the redo log
 * and the binary log.
 */
final class MariaDb {

	/** Solid Cable's table shape. */
	private static final String ROWS_TABLE = """
			CREATE TABLE messages (id BIGINT AUTO_INCREMENT PRIMARY KEY, channel VARBINARY(1024) NOT NULL,
			    payload LONGBLOB NOT NULL, created_at DATETIME(6) NOT NULL, channel_hash BIGINT NOT NULL,
			    INDEX (channel), INDEX (channel_hash), INDEX (created_at))""";

	private static final String REQUESTS = "SELECT SUM(variable_value) DIV 1 FROM information_schema.global_status "
			+ "WHERE variable_name IN ('QUESTIONS', 'COM_ADMIN_COMMANDS')";

	private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

	private static final Duration IDLE_TIME = Duration.ofSeconds(10);

	private final MySqlServer server;

	private final Duration length;

	private final Workload workload = Workload.base();

	private MariaDb(MySqlServer server, Duration length) {
		this.server = server;
		this.length = length;
	}

	static void compare(Rig rig) throws Exception {
		// The size is the server's default.
		try (MySqlServer server = MySqlServer.start(true, "--innodb-log-file-size=96M")) {
			System.out.println(server.admin().queryStrings("SELECT VERSION()").get(0) + "\n");
			new MariaDb(server, rig.length()).run(rig);
		}
	}

	private void run(Rig rig) throws Exception {
		new Comparison(rig, "Stored per second on MariaDB, 256 bytes")
			.add("fastbus `retry`", () -> onNewDatabase(this::retry))
			.add("Rows, 1,000 to an insert", () -> onNewDatabase(this::rows))
			.run();
		Latency fastbus = new Latency();
		Latency polling = new Latency();
		new Comparison(rig, "Median ms to a remote listener on MariaDB, " + Latency.PER_SECOND + " a second")
			.add("fastbus `retry`", () -> onNewDatabase((database) -> remoteListener(database, fastbus)))
			.add("Rows, polled every 100 ms", () -> onNewDatabase((database) -> polledRows(database, polling)))
			.run();
		System.out.printf(Locale.ROOT, "99th percentile: fastbus %.2f ms, polling %.2f ms%n", fastbus.percentile(99),
				polling.percentile(99));
		System.out.printf(Locale.ROOT, "Requests a second of an idle instance with a listener: %.1f%n%n",
				onNewDatabase(this::idle));
	}

	private double retry(MySqlTestDatabase database) throws Exception {
		try (ConfigurableApplicationContext instance = start(database)) {
			Broadcaster broadcaster = instance.getBean(Broadcaster.class);
			broadcaster.broadcast("connect", "").await(Run.TIMEOUT);
			Run run = Run.whenQuiet(this.length);
			long sent = Fastbus.send(broadcaster, this.workload, run);
			broadcaster.flush(Run.TIMEOUT);
			return run.rate(sent, () -> database
				.queryLong("SELECT SUM(LENGTH(offsets) DIV 4 - 1) FROM fastbus_log_batch WHERE NOT notice") - 1);
		}
	}

	private double rows(MySqlTestDatabase database) throws Exception {
		database.execute(ROWS_TABLE);
		try (Connection connection = database.connect()) {
			Run run = Run.whenQuiet(this.length);
			return run.rate(PlainJdbc.insert(connection, 1000, this.workload, run),
					() -> database.queryLong("SELECT COUNT(*) FROM messages"));
		}
	}

	private double remoteListener(MySqlTestDatabase database, Latency latency) throws Exception {
		try (ConfigurableApplicationContext sender = start(database);
				ConfigurableApplicationContext receiver = start(database)) {
			return latency.round(this.length, (received) -> {
				listen(receiver, received);
				return sender.getBean(Broadcaster.class)::broadcast;
			});
		}
	}

	private double polledRows(MySqlTestDatabase database, Latency latency) throws Exception {
		database.execute(ROWS_TABLE);
		ExecutorService poller = Executors.newSingleThreadExecutor();
		try (Connection sending = database.connect(); Connection polling = database.connect()) {
			JdbcTemplate jdbc = template(sending);
			return latency.round(this.length, (received) -> {
				var unused = poller.submit(() -> poll(template(polling), received));
				return (channel, payload) -> jdbc.update(
						"INSERT INTO messages (channel, payload, channel_hash, created_at) VALUES (?, ?, ?, NOW(6))",
						channel, payload, channel.hashCode());
			});
		}
		finally {
			poller.shutdownNow();
		}
	}

	private static long poll(JdbcTemplate jdbc, Consumer<byte[]> received) throws InterruptedException {
		AtomicLong last = new AtomicLong();
		while (!Thread.interrupted()) {
			jdbc.query("SELECT id, payload FROM messages WHERE id > ? ORDER BY id", (row) -> {
				last.set(row.getLong(1));
				received.accept(row.getBytes(2));
			}, last.get());
			if (last.get() >= Latency.leadIn()) {
				Thread.sleep(POLL_INTERVAL.toMillis());
			}
		}
		return last.get();
	}

	private double idle(MySqlTestDatabase database) throws Exception {
		try (ConfigurableApplicationContext instance = start(database); Connection connection = database.connect()) {
			listen(instance, (payload) -> {
			});
			Thread.sleep(2000);
			Callable<Long> requests = () -> template(connection).queryForObject(REQUESTS, Long.class);
			long before = requests.call();
			Run run = new Run(IDLE_TIME);
			Thread.sleep(IDLE_TIME.toMillis());
			return (double) (requests.call() - before - 1) * 1000 / run.millis();
		}
	}

	private double onNewDatabase(Measurement measurement) throws Exception {
		MySqlTestDatabase database = this.server.createDatabase();
		try {
			return measurement.run(database);
		}
		finally {
			database.execute("DROP DATABASE " + database.name(), "RESET MASTER");
		}
	}

	private static ConfigurableApplicationContext start(MySqlTestDatabase database) {
		return Instance.application()
			.properties("spring.datasource.url=" + database.url(), "spring.datasource.username=" + database.username(),
					"spring.datasource.hikari.minimum-idle=0")
			.run();
	}

	private static void listen(ConfigurableApplicationContext instance, Consumer<byte[]> received) {
		instance.getBean(Receiver.class)
			.subscribe("**", StartPosition.now(), Instance.handler((message) -> received.accept(message.bytes())));
	}

	private static JdbcTemplate template(Connection connection) {
		return new JdbcTemplate(new SingleConnectionDataSource(connection, true));
	}

	private interface Measurement {

		double run(MySqlTestDatabase database) throws Exception;

	}

}
