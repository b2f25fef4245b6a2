package dev.fastbus.receive;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastListener;
import dev.fastbus.DeliveryMode;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.TestDatabase;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import org.springframework.jdbc.core.JdbcTemplate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Whole applications in a JVM whose heap is small.
 */
@Tag("slow")
class SmallHeapTests {

	@RegisterExtension
	final Instances bus = new Instances();

	@TempDir
	Path directory;

	@Test
	void batchesLargerThanTheHeapReachEveryKindOfReceiver() throws Exception {
		assertThat(SmallHeapProcess.run(LargeBatches.class, this.bus.database(), this.directory, "-Xmx64m",
				"-XX:+ExitOnOutOfMemoryError"))
			.contains("failed: []");
	}

	@Test
	void everythingGoesOnAfterTheHeapWasFull() throws Exception {
		TestDatabase database = this.bus.database();
		assertThat(SmallHeapProcess.run(FullHeap.class, database, this.directory, "-Xmx64m",
				"-Dspool=" + this.directory.resolve("spool")))
			.contains("failed: []");
	}

	private static TestInstance.Builder instance(String[] args) {
		return TestInstance.builder()
			.with("spring.datasource.url=" + args[0], "spring.datasource.username=" + args[1],
					"fastbus.poll-interval=20ms")
			.withClasses(Listeners.class);
	}

	/** Collects the names of the conditions that never came true. */
	private static final class Checks {

		private final List<String> failed = new ArrayList<>();

		void eventually(String name, Callable<Boolean> condition) {
			try {
				await().dontCatchUncaughtExceptions()
					.ignoreExceptions()
					.pollInterval(Duration.ofMillis(20))
					.atMost(this.failed.isEmpty() ? Duration.ofMinutes(1) : Duration.ofSeconds(5))
					.until(condition);
			}
			catch (ConditionTimeoutException ex) {
				this.failed.add(name);
			}
		}

		void report() {
			System.out.println("failed: " + this.failed);
			Runtime.getRuntime().halt(0);
		}

	}

	static class Listeners {

		final Set<String> plain = ConcurrentHashMap.newKeySet();

		final Set<String> durable = ConcurrentHashMap.newKeySet();

		final AtomicLong count = new AtomicLong();

		@BroadcastListener("**")
		void plain(ReceivedMessage message) {
			this.count.incrementAndGet();
			this.plain.add(message.channel());
		}

		@BroadcastListener(value = "durable.*", durable = "durable")
		void durable(ReceivedMessage message) {
			this.durable.add(message.channel());
		}

	}

	/**
	 * Receives 60 payloads of 1 MB in one batch, then 30,000 sets of 50 headers in
	 * another.
	 */
	static final class LargeBatches {

		public static void main(String[] args) {
			TestInstance instance = instance(args).start();
			Listeners listeners = instance.bean(Listeners.class);
			JdbcTemplate sql = instance.bean(JdbcTemplate.class);
			sql.execute("""
					SELECT fastbus_log.append(9000, gen_random_uuid(), 0, 1, 1,
					    E'\\n' || string_agg('durable.' || n, E'\\n') || E'\\n', array_agg(n), array_agg(n << 20),
					    convert_to(repeat('x', 60 << 20), 'UTF8'))
					FROM generate_series(1, 60) n""");
			sql.queryForList("""
					SELECT fastbus_log.append(9000, gen_random_uuid(), 0, 1, 1, E'\\nheaders\\n', array_agg(1),
					    array_agg(0), '', array_agg(?::text))
					FROM generate_series(1, 30000)""",
					IntStream.range(0, 50)
						.mapToObj("\"%d\":\"v\""::formatted)
						.collect(Collectors.joining(",", "{", "}")));
			AtomicLong replayed = new AtomicLong();
			Inbox counting = new Inbox() {

				@Override
				public void onMessage(ReceivedMessage message) {
					replayed.incrementAndGet();
				}

			};
			instance.receiver().subscribe("**", StartPosition.earliest(), counting);
			instance.bean(BroadcastHistory.class).replay("**", StartPosition.earliest()).run(counting);
			Checks checks = new Checks();
			checks.eventually("live", () -> listeners.count.get() == 30_060);
			checks.eventually("durable", () -> listeners.durable.size() == 60);
			checks.eventually("replays", () -> replayed.get() == 2 * 30_060);
			checks.report();
		}

	}

	/**
	 * Fills the heap for a second while messages arrive, then uses every part of the bus.
	 */
	static final class FullHeap {

		private static final int ARRIVING = 100;

		private static volatile Object[] ballast;

		public static void main(String[] args) {
			TestInstance instance = instance(args)
				.with("fastbus.retention.trim-interval=50ms", "fastbus.retention.max-age=1h",
						"fastbus.durable.lease=2s", "fastbus.spool.directory=" + System.getProperty("spool"))
				.start();
			Listeners listeners = instance.bean(Listeners.class);
			JdbcTemplate sql = instance.bean(JdbcTemplate.class);
			Checks checks = new Checks();
			useEverything("before", instance, checks);
			boolean[] seen = new boolean[ARRIVING];
			instance.receiver().subscribe("arriving.*", StartPosition.now(), new Inbox() {

				// Allocates nothing, so whatever it misses is the bus's fault.
				@Override
				public void onMessage(ReceivedMessage message) {
					String channel = message.channel();
					seen[Integer.parseInt(channel, "arriving.".length(), channel.length(), 10)] = true;
				}

			});
			Thread sender = new Thread(() -> sql.execute("""
					DO $$ BEGIN
					    FOR n IN 0 .. 99 LOOP
					        PERFORM fastbus_log.append(9000, gen_random_uuid(), 0, 1, 1, E'\\narriving.' || n || E'\\n',
					            '{1}', '{0}', '');
					        COMMIT;
					        PERFORM pg_sleep(0.02);
					    END LOOP;
					END $$"""));
			sender.start();
			checks.eventually("arrival", () -> listeners.plain.contains("arriving.0"));

			fillHeapForASecond();

			checks.eventually("no message skipped", () -> IntStream.range(0, ARRIVING).allMatch((n) -> seen[n]));
			useEverything("after", instance, checks);
			sql.execute("UPDATE fastbus_log.batch SET created_at = created_at - interval '2 hours'");
			checks.eventually("retention", () -> instance.bean(BroadcastHistory.class).range().firstSequence() > 1);
			checks.report();
		}

		private static void useEverything(String when, TestInstance instance, Checks checks) {
			Listeners listeners = instance.bean(Listeners.class);
			for (DeliveryMode mode : DeliveryMode.values()) {
				String channel = when + "." + mode.label();
				checks.eventually(channel, () -> {
					instance.broadcaster().withMode(mode).broadcast(channel, "");
					return listeners.plain.contains(channel);
				});
			}
			checks.eventually(when + ".staged", () -> {
				instance.bean(JdbcTemplate.class).execute("SELECT fastbus_log.broadcast('" + when + ".staged', '')");
				return listeners.plain.contains(when + ".staged");
			});
			checks.eventually(when + ".durable", () -> {
				instance.broadcaster().broadcast("durable." + when, "");
				return listeners.durable.contains("durable." + when);
			});
		}

		private static void fillHeapForASecond() {
			fill(1 << 18);
			long end = System.nanoTime() + 1_000_000_000L;
			while (System.nanoTime() - end < 0) {
				fill(1);
			}
			ballast = null;
		}

		private static void fill(int largest) {
			for (int size = largest; size > 0; size /= 8) {
				try {
					while (true) {
						Object[] link = new Object[size];
						link[0] = ballast;
						ballast = link;
					}
				}
				catch (OutOfMemoryError ex) {
					// Smaller pieces may still fit.
				}
			}
		}

	}

}
