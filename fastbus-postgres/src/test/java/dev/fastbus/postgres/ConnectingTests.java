package dev.fastbus.postgres;

import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.Connector;
import dev.fastbus.store.LogException;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

class ConnectingTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private static final Schema SCHEMA = PostgresSettings.DEFAULTS.schema();

	private static final PostgresDialect DIALECT = new PostgresDialect(SCHEMA);

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@Test
	void hostAfterASilentOneGetsTimeOfItsOwnAndIsThenTriedFirst() throws SQLException {
		try (FaultProxy first = proxy(); FaultProxy second = proxy()) {
			first.silence();
			second.delay(Duration.ofMillis(20));
			ConnectionSource source = source(twoHosts(first, second));

			assertThat(connects(source, Duration.ofMillis(5900))).isTrue();
			int tried = first.openConnections();
			assertThat(connects(source, TIMEOUT)).isTrue();

			assertThat(first.openConnections()).isPositive().isEqualTo(tried);
		}
	}

	@Test
	void callsTooShortToOutlastASilentHostReachTheNextInTurn() {
		try (FaultProxy first = proxy(); FaultProxy second = proxy()) {
			first.silence();
			Connector<Session> connector = new Connector<>(source(twoHosts(first, second)), DIALECT);

			await().atMost(Duration.ofSeconds(15)).ignoreException(LogException.class).until(() -> {
				connector.open(Deadline.after(Duration.ofMillis(700))).close();
				return true;
			});
			connector.cancelAll(soon());

			assertThat(first.openConnections()).isPositive();
		}
	}

	@Test
	void wrongPasswordIsReportedThoughAnotherHostIsAway() {
		try (FaultProxy first = proxy(); FaultProxy second = proxy()) {
			second.refuse();
			Connector<Session> connector = new Connector<>(
					TestLogs.source(twoHosts(first, second), this.database.createRole("right"), "wrong"), DIALECT);

			assertThatExceptionOfType(LogException.class).isThrownBy(() -> connector.open(soon()))
				.withMessageContaining("28P01");
		}
	}

	@Test
	void threadsThatCouldNotStartAreForgotten() {
		AtomicBoolean exhausted = new AtomicBoolean(true);
		Connector<Session> connector = new Connector<>(source(this.database.url()), DIALECT,
				(task) -> new Thread(task) {

					@Override
					public synchronized void start() {
						if (exhausted.get()) {
							throw new InternalError("unable to create native thread");
						}
						super.start();
					}

				});
		Throwable last = null;
		for (int i = 0; i < 40; i++) {
			last = catchThrowable(() -> connector.open(soon()));
		}
		exhausted.set(false);

		connector.open(soon()).close();

		assertThat(last).isInstanceOf(LogException.class).hasMessageContaining("native thread");
	}

	@Test
	void errorInAnAttemptIsReportedAsTransient() {
		Connector<Session> connector = new Connector<>((deadline, capture) -> {
			throw new StackOverflowError();
		}, DIALECT);

		assertThatExceptionOfType(LogException.class)
			.isThrownBy(() -> connector.open(Deadline.after(Duration.ofSeconds(5))))
			.matches((failure) -> failure.kind() == LogException.Kind.TRANSIENT)
			.withCauseInstanceOf(StackOverflowError.class);
	}

	@Test
	void backgroundStartOutlastsAnError() {
		AtomicInteger errors = new AtomicInteger(1);
		ConnectionSource failingOnce = (deadline, capture) -> {
			Connection connection = this.database.connect();
			return (Connection) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] { Connection.class },
					(proxy, method, arguments) -> {
						if (Thread.currentThread().getName().equals("fastbus-startup")
								&& method.getName().equals("getMetaData") && errors.getAndDecrement() > 0) {
							throw new StackOverflowError();
						}
						return method.invoke(connection, arguments);
					});
		};

		try (PostgresDatabase opened = TestLogs.open(failingOnce, settings(StartupMode.BACKGROUND))) {
			assertThat(opened.ready().toCompletableFuture()).succeedsWithin(Duration.ofSeconds(20));
			assertThat(errors.get()).isNegative();
		}
	}

	@Tag("slow")
	@ParameterizedTest
	@EnumSource
	void startUpWaitsForAServerThatTakesOverTenSecondsToAnswer(StartupMode mode) {
		try (FaultProxy slow = proxy()) {
			ConnectionSource driver = source(this.database.url(slow.port()));
			ConnectionSource waking = (deadline, capture) -> {
				slow.silence();
				CompletableFuture<Void> awake = CompletableFuture.runAsync(slow::restore,
						CompletableFuture.delayedExecutor(11, TimeUnit.SECONDS));
				try {
					return driver.open(deadline, capture);
				}
				finally {
					awake.cancel(false);
				}
			};

			try (PostgresDatabase opened = TestLogs.open(waking, settings(mode))) {
				assertThat(opened.ready().toCompletableFuture()).succeedsWithin(Duration.ofSeconds(45));
			}
		}
	}

	private static PostgresSettings settings(StartupMode mode) {
		return new PostgresSettings(SCHEMA, SchemaMode.MIGRATE, mode, Duration.ofSeconds(45), ListenMode.AUTO);
	}

	private static boolean connects(ConnectionSource source, Duration timeout) throws SQLException {
		try (Connection connection = source.open(Deadline.after(timeout), new Properties())) {
			return connection.isValid(0);
		}
	}

	private ConnectionSource source(String url) {
		return TestLogs.source(url, this.database.username(), this.database.password());
	}

	private String twoHosts(FaultProxy first, FaultProxy second) {
		return "jdbc:postgresql://127.0.0.1:" + first.port() + ",127.0.0.1:" + second.port() + "/"
				+ this.database.name();
	}

	private static FaultProxy proxy() {
		return FaultProxy.start(PostgresServer.shared().port());
	}

}
