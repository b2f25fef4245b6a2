package dev.fastbus.autoconfigure;

import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

import javax.sql.DataSource;

import com.zaxxer.hikari.HikariDataSource;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.FastbusDataSource;
import dev.fastbus.bus.Buses;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.store.LogException;
import dev.fastbus.store.MessageLog;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.assertj.AssertableApplicationContext;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

@ExtendWith(OutputCaptureExtension.class)
class FastbusPostgresAutoConfigurationTests {

	private static final Duration PATIENCE = Duration.ofSeconds(30);

	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private final ApplicationContextRunner bare = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class));

	private final ApplicationContextRunner runner = this.bare
		.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class))
		.withPropertyValues("spring.datasource.url=" + this.database.url(this.proxy.port()),
				"spring.datasource.username=" + this.database.username());

	@AfterEach
	void close() {
		this.proxy.close();
		this.database.close();
	}

	@Test
	void backsOffWhenDisabledOrForAnotherStore() {
		this.runner.withPropertyValues("fastbus.enabled=false")
			.run((context) -> assertThat(context).doesNotHaveBean(Buses.class)
				.doesNotHaveBean(BroadcastRetention.class));
		this.runner.withPropertyValues("fastbus.store=memory")
			.run((context) -> assertThat(context.getBean(Buses.class).defaultBus().store())
				.isInstanceOf(MemoryStore.class));
		assertThat(this.database.queryStrings("SELECT nspname FROM pg_namespace")).doesNotContain("fastbus_log");
	}

	@Test
	void worksBesideExistingTablesAndAnUnfriendlyPoolThatIsExhausted() {
		this.database.execute("CREATE TABLE orders (id integer)");
		this.runner
			.withPropertyValues("spring.datasource.hikari.auto-commit=false",
					"spring.datasource.hikari.maximum-pool-size=1",
					"spring.datasource.hikari.transaction-isolation=TRANSACTION_REPEATABLE_READ")
			.run((context) -> {
				try (Connection only = context.getBean(DataSource.class).getConnection()) {
					assertThat(only.getAutoCommit()).isFalse();
					assertWorks(context);
				}
			});
		assertThat(publicTables()).containsExactly("orders");
	}

	@Test
	void sixInstancesMigrateAndWriteAtOnceEvenAtRepeatableRead() {
		this.database.execute(
				"ALTER DATABASE " + this.database.name() + " SET default_transaction_isolation = 'repeatable read'");
		CyclicBarrier together = new CyclicBarrier(6);
		IntStream.range(0, 6).mapToObj((i) -> CompletableFuture.runAsync(() -> {
			arrive(together);
			this.runner.run((context) -> {
				for (int j = 0; j < 10; j++) {
					store(log(context), message("a", "x"));
				}
				assertThat(context.getBean(BroadcastRetention.class).trim()).isZero();
			});
		}, (task) -> new Thread(task).start())).toList().forEach(CompletableFuture::join);
		assertThat(this.database.queryLong("SELECT count(DISTINCT sequence) FROM fastbus_log.message")).isEqualTo(60);
	}

	@Test
	void migratesAndTrimsUnderLazyInitializationAndAfterARestart() {
		this.runner
			.withInitializer(
					(context) -> context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor()))
			.withPropertyValues("fastbus.retention.max-age=1ms", "fastbus.retention.trim-interval=20ms")
			.run((context) -> {
				assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.message")).isZero();
				context.stop();
				await().atMost(PATIENCE).until(() -> this.proxy.openConnections() == 0);
				context.start();
				store(log(context), message("a", "one"));
				await().atMost(PATIENCE)
					.until(() -> this.database.queryLong("SELECT sequence FROM fastbus_log.floor") == 1);
			});
	}

	@Test
	void serviceWithNoRetentionSettingsFollowsTheStoredOnesAndNoneClearsThem() {
		this.runner.withPropertyValues("fastbus.retention.max-age=30d", "fastbus.retention.max-size=1GB")
			.run(this::assertWorks);
		this.database.execute("UPDATE fastbus_log.batch SET created_at = now() - interval '29 days'");
		this.runner.run((context) -> assertThat(context.getBean(BroadcastRetention.class).trim()).isZero());

		this.runner.withPropertyValues("fastbus.retention.max-age=none", "fastbus.retention.max-size=none")
			.run((context) -> assertThat(context).hasNotFailed());
		this.database.execute("UPDATE fastbus_log.batch SET created_at = now() - interval '31 days'");
		this.runner.run((context) -> assertThat(context.getBean(BroadcastRetention.class).trim()).isZero());
		assertThat(this.database.queryLong("SELECT max_bytes FROM fastbus_log.retention")).isEqualTo(Long.MAX_VALUE);
	}

	@Test
	void withAutomaticTrimmingOffOnlyACallTrims() {
		this.runner
			.withPropertyValues("fastbus.retention.automatic=false", "fastbus.retention.max-size=1B",
					"fastbus.retention.trim-interval=1ms")
			.run((context) -> {
				assertWorks(context);
				await().during(Duration.ofMillis(200)).until(() -> texts(log(context)).size() == 1);
				assertThat(context.getBean(BroadcastRetention.class).trim()).isOne();
			});
	}

	@Test
	void takesThePoolsDriverPropertiesAndItsCurrentPassword() {
		String role = this.database.createRole("first");
		this.database.execute("CREATE SCHEMA fastbus_log AUTHORIZATION " + role);
		this.runner
			.withPropertyValues("spring.datasource.username=" + role, "spring.datasource.password=first",
					"spring.datasource.hikari.data-source-properties.options=-c role=pg_read_all_data",
					"fastbus.datasource.properties.options=-c work_mem=5MB")
			.run((context) -> {
				this.database.execute("ALTER ROLE " + role + " PASSWORD 'second'");
				context.getBean(HikariDataSource.class).setPassword("second");
				assertWorks(context);
			});
		this.runner
			.withPropertyValues("spring.datasource.hikari.data-source-properties.options=-c role=pg_read_all_data")
			.run((context) -> assertThatExceptionOfType(LogException.class)
				.isThrownBy(() -> store(log(context), message("a", "two")))
				.withMessageContaining("42501"));
	}

	@Test
	void ownUrlBypassesTheApplicationsAndKeepsItsCredentials() {
		this.proxy.refuse();
		this.runner.withPropertyValues("fastbus.datasource.url=" + this.database.url()).run(this::assertWorks);
	}

	@Test
	void dedicatedDataSourceLeavesBootsOwnInPlace() {
		this.proxy.refuse();
		ApplicationContextRunner dedicated = this.runner.withUserConfiguration(Dedicated.class)
			.withPropertyValues("dedicated.url=" + this.database.url());
		dedicated.run((context) -> {
			assertThat(context.getBean(DataSource.class)).isInstanceOf(HikariDataSource.class);
			CompletableFuture<Void> hinted = new CompletableFuture<>();
			log(context).watch(() -> hinted.complete(null));
			assertWorks(context);
			hinted.get(30, TimeUnit.SECONDS);
		});
		assertThat(analysis(dedicated, "fastbus.datasource.url=" + this.database.url())).contains("Remove one of them");
	}

	@Test
	void runsWithTheDocumentedGrantsAndExplainsMissingOnes() {
		String role = this.database.createRole("secret");
		String[] asRole = { "fastbus.datasource.username=" + role, "fastbus.datasource.password=secret" };
		assertThat(analysis(this.runner, asRole)).contains("lacks a privilege", "CREATE on the database");
		this.database.execute("CREATE SCHEMA fastbus_log");
		assertThat(analysis(this.runner, asRole)).contains("lacks a privilege", "own the schema");
		TestLogs.open(this.database).close();
		assertThat(analysis(this.runner, asRole)).contains("lacks a privilege", "USAGE");
		this.database.execute("GRANT USAGE ON SCHEMA fastbus_log TO " + role
				+ "; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA fastbus_log TO " + role);
		this.runner.withPropertyValues(asRole).withPropertyValues("fastbus.schema.mode=validate").run((context) -> {
			assertWorks(context);
			assertThat(context.getBean(BroadcastRetention.class).trimThrough(log(context).range(soon()).head()))
				.isOne();
		});
	}

	@Test
	void missingOrNewerSchemaIsExplained() {
		assertThat(analysis(this.runner, "fastbus.schema.mode=validate")).contains("fastbus_log is missing",
				"fastbus.schema.mode=migrate");
		assertThat(analysis(this.runner, "fastbus.schema.mode=none")).contains("fastbus_log is missing");
		TestLogs.open(this.database).close();
		this.database.execute("INSERT INTO fastbus_log.fastbus_schema_history "
				+ "VALUES (999, '999', 'future', 'SQL', 'V999__future.sql', 0, 'x', now(), 0, true)");
		assertThat(analysis(this.runner)).contains("version 999, which is newer");
		this.runner.withPropertyValues("fastbus.schema.mode=none").run(this::assertWorks);
	}

	@Test
	void failedMigrationNamesItsCauseAndLeavesNothing() {
		this.database.execute("""
				CREATE FUNCTION veto() RETURNS event_trigger LANGUAGE plpgsql AS $$
				BEGIN RAISE insufficient_privilege USING MESSAGE = 'no views here'; END $$;
				CREATE EVENT TRIGGER veto ON ddl_command_start WHEN TAG IN ('CREATE VIEW') EXECUTE FUNCTION veto()""");
		assertThat(analysis(this.runner)).contains("no views here");
		assertThat(this.database.queryStrings("SELECT nspname FROM pg_namespace")).doesNotContain("fastbus_log");
	}

	@Test
	void schemaThatIsOrWouldBecomeTheApplicationsIsLeftAlone() {
		this.database.execute("CREATE TABLE orders (id integer)");
		assertThat(analysis(this.runner, "fastbus.schema.name=public")).contains("a schema that only fastbus uses");
		assertThat(analysis(this.runner, "fastbus.schema.name=" + this.database.username()))
			.contains("name of the database role");
		assertThat(publicTables()).containsExactly("orders");
	}

	@Test
	void missingForeignOrUnreachableDatabaseIsExplained(CapturedOutput output) {
		assertThatException().isThrownBy(
				() -> new SpringApplicationBuilder(FastbusAutoConfiguration.class).web(WebApplicationType.NONE).run());
		assertThat(output).contains("APPLICATION FAILED TO START", "the application has no data source");
		assertThat(analysis(this.bare, "fastbus.datasource.url=jdbc:otherdb:mem:x;password=hunter2"))
			.contains("needs PostgreSQL", "jdbc:otherdb")
			.doesNotContain("hunter2");
		assertThat(analysis(this.runner, "spring.datasource.username=" + this.database.createRole("right"),
				"spring.datasource.password=wrong", "fastbus.startup.mode=wait", "fastbus.startup.timeout=1d"))
			.contains("28P01");
		this.proxy.refuse();
		assertThat(analysis(this.runner)).contains("08001", "fastbus.startup.mode");
		assertThat(analysis(this.runner, "fastbus.startup.mode=wait", "fastbus.startup.timeout=300ms"))
			.contains("raise fastbus.startup.timeout");
	}

	@Test
	void badSettingNamesItsProperty() {
		for (String setting : List.of("fastbus.schema.name=a\"; DROP", "fastbus.schema.mode=migrat",
				"fastbus.startup.timeout=0", "fastbus.listen=sometimes", "fastbus.datasource.url=postgres://x",
				"fastbus.retention.max-age=0", "fastbus.retention.max-size=-1", "fastbus.retention.trim-interval=0")) {
			this.runner.withPropertyValues(setting)
				.run((context) -> assertThat(context).getFailure()
					.hasStackTraceContaining(setting.substring(0, setting.indexOf('='))));
		}
	}

	@Test
	void waitModeStartsOnceTheDatabaseIsBack(CapturedOutput output) {
		this.proxy.refuse();
		new Thread(() -> {
			await().atMost(PATIENCE).until(() -> output.getAll().contains("waiting for its database"));
			this.proxy.restore();
		}).start();
		this.runner.withPropertyValues("fastbus.startup.mode=wait").run(this::assertWorks);
	}

	@Test
	void backgroundModeStartsAtOnceAndBecomesReadyLater() {
		this.proxy.refuse();
		this.runner.withPropertyValues("fastbus.startup.mode=background").run((context) -> {
			MessageLog log = log(context);
			await().atMost(PATIENCE)
				.until(() -> context.getBean(Buses.class)
					.defaultBus()
					.store()
					.whyNotReady()
					.orElseThrow()
					.contains("08001"));
			assertThatExceptionOfType(LogException.class).isThrownBy(() -> log.range(soon()))
				.matches((failure) -> failure.kind() == LogException.Kind.TRANSIENT)
				.withMessageContaining("not ready yet");
			context.stop();
			context.start();
			assertThat(log.ready().toCompletableFuture()).isNotDone();
			this.proxy.restore();
			assertThat(log.ready().toCompletableFuture().get(30, TimeUnit.SECONDS).sequence()).isZero();
			assertWorks(context);
		});
	}

	@Test
	void lossAndRestorationReachEventListenersOnAThreadOfTheirOwn() {
		this.runner.withBean(LossListener.class).run((context) -> {
			this.proxy.refuse();
			assertThatException().isThrownBy(() -> log(context).range(soon()));
			await().atMost(PATIENCE)
				.untilAsserted(() -> assertThat(context.getBean(LossListener.class).threads)
					.containsExactly("fastbus-connection-events"));
			assertThat(context.getBean(LossListener.class).restored).isNotDone();
			this.proxy.restore();
			assertThat(context.getBean(LossListener.class).restored).succeedsWithin(PATIENCE)
				.isEqualTo("fastbus-connection-events");
		});
	}

	private static MessageLog log(AssertableApplicationContext context) {
		return context.getBean(Buses.class).defaultBus().store().log();
	}

	private void assertWorks(AssertableApplicationContext context) {
		assertThat(context).hasNotFailed();
		store(log(context), message("a", "one"));
		assertThat(this.database.queryStrings("SELECT encode(payload, 'escape') FROM fastbus_log.message"))
			.containsExactly("one");
	}

	private List<String> publicTables() {
		return this.database.queryStrings("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
	}

	private static String analysis(ApplicationContextRunner runner, String... properties) {
		StringBuilder text = new StringBuilder();
		runner.withPropertyValues(properties).run((context) -> {
			assertThat(context).hasFailed();
			FailureAnalysis analysis = new DatabaseSetupFailureAnalyzer().analyze(context.getStartupFailure());
			assertThat(analysis).as("the analysis of %s", context.getStartupFailure()).isNotNull();
			text.append(analysis.getDescription()).append(' ').append(analysis.getAction());
		});
		return text.toString();
	}

	private static void arrive(CyclicBarrier barrier) {
		try {
			barrier.await(30, TimeUnit.SECONDS);
		}
		catch (Exception ex) {
			throw new IllegalStateException(ex);
		}
	}

	static class Dedicated {

		@Bean(defaultCandidate = false)
		@FastbusDataSource
		DataSource busDataSource(@Value("${dedicated.url}") String url) {
			return new DriverManagerDataSource(url, "postgres", "postgres");
		}

	}

	static class LossListener {

		final List<String> threads = new CopyOnWriteArrayList<>();

		final CompletableFuture<String> restored = new CompletableFuture<>();

		@EventListener
		void on(ConnectionRestoredEvent event) {
			this.restored.complete(Thread.currentThread().getName());
		}

		@EventListener
		void on(ConnectionLostEvent event) {
			this.threads.add(Thread.currentThread().getName());
		}

	}

}
