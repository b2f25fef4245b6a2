package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

import javax.sql.DataSource;

import com.zaxxer.hikari.HikariDataSource;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Cluster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

/**
 * An application whose database is MySQL or MariaDB, with nothing set but its data
 * source.
 */
@RequiresMySql
class MySqlAutoConfigurationTests {

	private static MySqlTestDatabase database;

	private final List<TestInstance> instances = new ArrayList<>();

	private final List<String> received = new CopyOnWriteArrayList<>();

	@BeforeAll
	static void createDatabase() {
		database = MySqlServer.shared().createDatabase();
		database.execute("CREATE TABLE orders (name VARCHAR(20))", "CREATE TABLE mails (name VARCHAR(20))",
				"CREATE TABLE price AS SELECT 1 AS cents");
	}

	@AfterEach
	void stop() {
		this.instances.forEach(TestInstance::close);
	}

	@Test
	void everyModeCrossesBetweenTheDriversAndSyncCommitsWithItsTransaction(@TempDir Path spool) {
		TestInstance sender = start(on("mysql").with("fastbus.spool.directory=" + spool));
		TestInstance receiver = start(on("mariadb"));
		listen(receiver);

		for (DeliveryMode mode : DeliveryMode.values()) {
			assertThat(sender.broadcaster().withMode(mode).broadcast("a", mode.label()).await(TestInstance.TIMEOUT))
				.isInstanceOf(Outcome.Stored.class);
		}
		assertThat(order(sender, "undone", false).await(TestInstance.TIMEOUT))
			.isEqualTo(new Outcome.Discarded(DiscardReason.ROLLED_BACK));
		assertThat(order(sender, "done", true).await(TestInstance.TIMEOUT)).isInstanceOf(Outcome.Stored.class);

		await().untilAsserted(() -> assertThat(this.received).hasSize(5).endsWith("done"));
		assertThat(receiver.bean(Cluster.class).members()).hasSize(2);
	}

	@ParameterizedTest
	@ValueSource(strings = { "mariadb", "mysql" })
	void commitWhoseReplyIsLostIsInDoubtAndItsMessageArrives(String driver) {
		try (FaultProxy proxy = FaultProxy.startForMySql(database.server().port())) {
			TestInstance instance = start(
					on(driver).with("spring.datasource.url=" + database.url(driver, proxy.port()) + "?useSSL=false"));
			listen(instance);
			List<Receipt> receipts = new ArrayList<>();

			assertThatThrownBy(() -> instance.bean(TransactionTemplate.class).executeWithoutResult((status) -> {
				receipts.add(instance.broadcaster().withMode(DeliveryMode.SYNC).broadcast("a", "unsure"));
				proxy.cutAfterCommit("COMMIT");
			})).isInstanceOf(TransactionException.class);

			assertThat(receipts.get(0).await(TestInstance.TIMEOUT)).isInstanceOf(Outcome.InDoubt.class);
			await().untilAsserted(() -> assertThat(this.received).containsExactly("unsure"));
			this.instances.remove(0).close();
		}
	}

	// JPA's manager reports a rollback when a flush fails, and also when a listener
	// throws
	// after the commit.
	@ParameterizedTest
	@CsvSource({ "mariadb, true", "mariadb, false", "mysql, true", "mysql, false" })
	void managerThatThrowsAfterItsCommitIsNotBelieved(String driver, boolean commits) {
		TestInstance instance = start(on(driver));
		JdbcTransactionManager manager = new JdbcTransactionManager(instance.bean(DataSource.class)) {

			@Override
			protected void doCommit(DefaultTransactionStatus status) {
				if (commits) {
					super.doCommit(status);
				}
				throw new IllegalStateException("a listener failed");
			}

		};
		List<Receipt> receipts = new ArrayList<>();

		assertThatThrownBy(() -> new TransactionTemplate(manager).executeWithoutResult((status) -> {
			instance.bean(JdbcTemplate.class).update("INSERT INTO orders VALUES ('unsure')");
			receipts.add(instance.broadcaster().broadcast("a", "unsure"));
		})).hasMessage("a listener failed");

		assertThat(receipts.get(0).await(TestInstance.TIMEOUT))
			.isInstanceOf(commits ? Outcome.InDoubt.class : Outcome.Discarded.class);
	}

	@Test
	void durableListenerWritesOnceAndAnEvictionReachesTheOtherInstance() {
		TestInstance one = start(shop("mariadb"));
		TestInstance other = start(shop("mysql"));
		assertThat(other.bean(Shop.class).price()).isOne();

		one.bean(TransactionTemplate.class).executeWithoutResult((status) -> one.bean(Shop.class).reprice(2));
		one.broadcaster().broadcast("mails", "welcome");

		await().until(() -> other.bean(Shop.class).price() == 2);
		await().untilAsserted(
				() -> assertThat(database.queryStrings("SELECT name FROM mails")).containsExactly("welcome 2"));
	}

	@Test
	void transactionOnAnotherDatabaseRejectsSyncAndHoldsTheOtherModes() {
		try (TestDatabase postgres = PostgresServer.shared().createDatabase()) {
			String bus = "fastbus.datasource.url=" + database.url();
			for (TestInstance.Builder builder : List.of(
					TestInstance.on(postgres).with(bus, "fastbus.datasource.username=root"),
					on("mariadb").with(bus, "spring.datasource.url=" + database.server().createDatabase().url()),
					on("mysql").with("fastbus.datasource.url=" + postgres.url(),
							"fastbus.datasource.username=" + postgres.username()))) {
				try (TestInstance instance = builder.start()) {
					Receipt held = instance.bean(TransactionTemplate.class).execute((status) -> {
						assertThatExceptionOfType(BroadcastRejectedException.class)
							.isThrownBy(() -> instance.broadcaster().withMode(DeliveryMode.SYNC).broadcast("a", "1"))
							.withMessageContaining("database");
						return instance.broadcaster().broadcast("a", "2");
					});

					assertThat(held.await(TestInstance.TIMEOUT)).isInstanceOf(Outcome.Stored.class);
				}
			}
		}
	}

	@Test
	void dataSourceThatShowsNoUrlIsAskedAndGetsNoChangedSessionBack() throws SQLException {
		try (HikariDataSource pool = new HikariDataSource()) {
			pool.setDataSource(
					new DriverManagerDataSource(database.url() + "?sessionVariables=sql_mode=ANSI_QUOTES", "root", ""));
			pool.setMinimumIdle(0);
			try (TestInstance instance = TestInstance.builder()
				.withBean("dataSource", DataSource.class, new DelegatingDataSource(pool))
				.start()) {
				assertThat(order(instance, "borrowed", true).await(TestInstance.TIMEOUT))
					.isInstanceOf(Outcome.Stored.class);
			}

			assertThat(new JdbcTemplate(pool).queryForObject("SELECT @@sql_mode", String.class))
				.contains("ANSI_QUOTES");
		}
	}

	@Test
	void applicationsFlywayFindsItsNewDatabaseEmpty(@TempDir Path scripts) throws IOException {
		MySqlTestDatabase empty = database.server().createDatabase();
		Files.writeString(scripts.resolve("V1__orders.sql"), "CREATE TABLE orders (id INT);");

		new ApplicationContextRunner()
			.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, FlywayAutoConfiguration.class,
					FastbusAutoConfiguration.class))
			.withBean(EarlySender.class)
			.withPropertyValues("spring.datasource.url=" + empty.url(), "spring.datasource.username=root",
					"spring.flyway.locations=filesystem:" + scripts)
			.run((context) -> assertThat(context).hasNotFailed());

		assertThat(empty.queryStrings("SHOW TABLES")).contains("orders", "fastbus_log_batch");
	}

	private static TestInstance.Builder on(String driver) {
		return TestInstance.builder()
			.with("spring.datasource.url=" + database.url(driver, database.server().port()),
					"spring.datasource.username=root", "spring.datasource.hikari.minimum-idle=0");
	}

	private static TestInstance.Builder shop(String driver) {
		return on(driver).withClasses(Caching.class)
			.withAutoConfiguration(CacheAutoConfiguration.class)
			.with("fastbus.cache.enabled=true");
	}

	private TestInstance start(TestInstance.Builder builder) {
		TestInstance instance = builder.start();
		this.instances.add(instance);
		return instance;
	}

	private void listen(TestInstance instance) {
		instance.receiver().subscribe("a", StartPosition.now(), new BroadcastHandler() {
			@Override
			public void onMessage(ReceivedMessage message) {
				MySqlAutoConfigurationTests.this.received.add(message.text());
			}

			@Override
			public void onGap(Gap gap) {
				MySqlAutoConfigurationTests.this.received.add(gap.toString());
			}
		});
	}

	private static Receipt order(TestInstance instance, String name, boolean commit) {
		return instance.bean(TransactionTemplate.class).execute((status) -> {
			instance.bean(JdbcTemplate.class).update("INSERT INTO orders VALUES (?)", name);
			if (!commit) {
				status.setRollbackOnly();
			}
			return instance.broadcaster().withMode(DeliveryMode.SYNC).broadcast("a", name);
		});
	}

	record EarlySender(Broadcaster broadcaster) {
	}

	static class Shop {

		private static final AtomicInteger calls = new AtomicInteger();

		private final JdbcTemplate jdbc;

		Shop(JdbcTemplate jdbc) {
			this.jdbc = jdbc;
		}

		@Cacheable(value = "prices", key = "1")
		public int price() {
			return this.jdbc.queryForObject("SELECT cents FROM price", Integer.class);
		}

		@CacheEvict(value = "prices", key = "1")
		public void reprice(int cents) {
			this.jdbc.update("UPDATE price SET cents = ?", cents);
		}

		@BroadcastListener(value = "mails", durable = "mailer", partitions = 2)
		public void mail(String name) {
			this.jdbc.update("INSERT INTO mails VALUES (?)", name + " " + calls.incrementAndGet());
			if (calls.get() == 1) {
				throw new IllegalStateException("The first call is rolled back");
			}
		}

	}

	@Configuration(proxyBeanMethods = false)
	@EnableCaching
	static class Caching {

		@Bean
		Shop shop(JdbcTemplate jdbc) {
			return new Shop(jdbc);
		}

	}

}
