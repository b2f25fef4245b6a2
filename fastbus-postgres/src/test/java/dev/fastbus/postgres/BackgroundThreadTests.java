package dev.fastbus.postgres;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Threads;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.mockito.MockedStatic;
import org.mockito.Mockito;

import static dev.fastbus.postgres.LinkFixtures.after;
import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.postgres.LinkFixtures.inBackground;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

class BackgroundThreadTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private final List<Object> events = new CopyOnWriteArrayList<>();

	private final PostgresDatabase opened = new PostgresDatabase(
			TestLogs.source(this.database.url(this.proxy.port()), this.database.username(), this.database.password()),
			PostgresSettings.DEFAULTS, this.events::add);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private final AtomicInteger hints = new AtomicInteger();

	@BeforeEach
	void start() {
		this.opened.start();
	}

	@AfterEach
	void close() {
		try (this.database; this.proxy) {
			this.opened.close();
		}
	}

	@Test
	void hintsGoOnAfterAWatcherThrowsAnError() {
		this.log.watch(() -> {
			if (this.hints.incrementAndGet() == 1) {
				throw new StackOverflowError();
			}
		});

		awaitHints();
	}

	@Test
	void listeningBeginsOnceAThreadCanBeStarted() {
		try (MockedStatic<Threads> none = withoutNewThreads()) {
			assertThat(catchThrowable(() -> this.log.watch(this.hints::incrementAndGet))).isNull();
		}

		awaitHints();
	}

	@Test
	void outageThatBeginsWhileNoThreadCanBeStartedIsPublishedAndEnds() {
		this.log.range(soon());
		this.proxy.cutAll();

		try (MockedStatic<Threads> none = withoutNewThreads()) {
			assertThat(catchThrowable(() -> this.log.range(soon()))).isInstanceOf(LogException.class);
		}

		await().untilAsserted(() -> assertThat(this.events).hasExactlyElementsOfTypes(ConnectionLostEvent.class,
				ConnectionRestoredEvent.class));
	}

	@Test
	@Tag("slow")
	void deadlinesHintsAndEventsOutliveAFullHeap() throws Exception {
		Process jvm = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xmx32m",
				"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"),
				HeapFiller.class.getName(), this.database.url())
			.redirectErrorStream(true)
			.start();
		try {
			CompletableFuture<List<String>> output = inBackground(() -> jvm.inputReader().lines().toList());
			assertThat(output.get(90, TimeUnit.SECONDS)).contains("deadline kept", "hinted", "restored");
		}
		finally {
			jvm.destroyForcibly();
		}
	}

	private void awaitHints() {
		await().until(() -> {
			this.database.execute("NOTIFY fastbus_log");
			return this.hints.get() > 2;
		});
	}

	// It holds on the calling thread only.
	private static MockedStatic<Threads> withoutNewThreads() {
		return Mockito.mockStatic(Threads.class, (call) -> new Thread() {

			@Override
			public void start() {
				throw new OutOfMemoryError("unable to create native thread");
			}

		});
	}

	static final class HeapFiller {

		private static Object[] ballast;

		public static void main(String[] args) throws Exception {
			Semaphore hints = new Semaphore(0);
			Semaphore restorations = new Semaphore(0);
			PostgresDatabase opened = new PostgresDatabase(TestLogs.source(args[0], "postgres", ""),
					PostgresSettings.DEFAULTS,
					(event) -> restorations.release((event instanceof ConnectionRestoredEvent) ? 1 : 0));
			opened.start();
			PostgresMessageLog log = new PostgresMessageLog(opened);
			log.watch(hints::release);
			hints.acquire();

			// For longer than the pause between two pings of the listening link.
			fillHeap(TimeUnit.SECONDS.toNanos(3));

			try {
				opened.call(ConnectionPurpose.WRITE, after(3000), (session) -> session.command("SELECT pg_sleep(10)"));
			}
			catch (LogException ex) {
				System.out.println("deadline kept");
			}
			System.out.println(restorations.tryAcquire(15, TimeUnit.SECONDS) ? "restored" : "no event");
			hints.drainPermits();
			store(log, message("a", "one"));
			System.out.println(hints.tryAcquire(15, TimeUnit.SECONDS) ? "hinted" : "no hint");
		}

		private static void fillHeap(long nanos) {
			long end = System.nanoTime() + nanos;
			int size = 1 << 16;
			while (System.nanoTime() - end < 0) {
				try {
					Object[] more = new Object[size];
					more[0] = ballast;
					ballast = more;
				}
				catch (OutOfMemoryError ex) {
					size = Math.max(1, size / 2);
				}
			}
			ballast = null;
		}

	}

}
