package dev.fastbus.autoconfigure;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.postgresql.Driver;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class WrappingDriverTests {

	@Test
	void databaseThatEndsWithItsLastConnectionLastsAsLongAsTheApplication() throws SQLException {
		ContainerDriver driver = new ContainerDriver();
		DriverManager.registerDriver(driver);
		try (TestInstance instance = TestInstance.builder()
			.with("fastbus.datasource.url=jdbc:tc:postgresql:17:///shop?readOnly=true&readOnlyMode=always",
					"fastbus.retry.max-attempts=1", "fastbus.retention.automatic=false")
			.start()) {
			assertStores(instance);
			instance.context().stop();
			instance.context().start();
			assertStores(instance);
		}
		finally {
			DriverManager.deregisterDriver(driver);
		}

		await().atMost(TIMEOUT).until(driver::isIdle);
	}

	@Test
	void driverThatOnlyThePoolNamesIsUsedWithoutTheApplicationsSettings() {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				TestInstance instance = TestInstance.on(database)
					.with("spring.datasource.url=" + database.url().replace("jdbc:", "jdbc:spy:")
							+ "?targetServerType=secondary",
							"spring.datasource.driver-class-name=" + SpyDriver.class.getName())
					.start()) {
			assertStores(instance);
		}
	}

	private static void assertStores(TestInstance instance) {
		assertThat(instance.broadcaster().broadcast(OutgoingMessage.of("a", "one")).await(TIMEOUT))
			.isInstanceOf(Outcome.Stored.class);
	}

	/** Passes everything on, as tracing drivers do, and doesn't register itself. */
	public static class SpyDriver extends Driver {

		@Override
		public boolean acceptsURL(String url) {
			return url.startsWith("jdbc:spy:");
		}

		@Override
		public Connection connect(String url, Properties properties) throws SQLException {
			return super.connect(url.replace("jdbc:spy:", "jdbc:"), properties);
		}

	}

	/**
	 * Like that of Testcontainers, makes a database for each URL and drops it when its
	 * last connection closes.
	 */
	static final class ContainerDriver extends Driver {

		private final Map<String, TestDatabase> databases = new HashMap<>();

		private final Map<String, Integer> connections = new HashMap<>();

		@Override
		public boolean acceptsURL(String url) {
			return url.startsWith("jdbc:tc:");
		}

		@Override
		public synchronized Connection connect(String url, Properties properties) throws SQLException {
			if (!acceptsURL(url)) {
				return null;
			}
			TestDatabase database = this.databases.computeIfAbsent(url,
					(key) -> PostgresServer.shared().createDatabase());
			properties.setProperty("user", database.username());
			Connection connection = super.connect(database.url() + url.substring(url.indexOf('?')), properties);
			this.connections.merge(url, 1, Integer::sum);
			AtomicBoolean closed = new AtomicBoolean();
			return (Connection) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] { Connection.class },
					(proxy, method, arguments) -> {
						try {
							return method.invoke(connection, arguments);
						}
						catch (InvocationTargetException ex) {
							throw ex.getTargetException();
						}
						finally {
							if (method.getName().equals("close") && !closed.getAndSet(true)) {
								release(url);
							}
						}
					});
		}

		synchronized boolean isIdle() {
			return this.databases.isEmpty();
		}

		private synchronized void release(String url) {
			if (this.connections.merge(url, -1, Integer::sum) == 0) {
				this.databases.remove(url).close();
			}
		}

	}

}
