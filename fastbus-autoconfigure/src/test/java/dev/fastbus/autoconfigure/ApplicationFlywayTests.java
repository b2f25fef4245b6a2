package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

import db.callback.RecordingCallback;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.assertj.AssertableApplicationContext;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.DependsOn;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * fastbus beside the application's own migrations.
 */
class ApplicationFlywayTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@TempDir
	private Path scripts;

	@Test
	void eachKeepsItsOwnHistoryAndCallbacks() throws IOException {
		Files.writeString(this.scripts.resolve("V1__orders.sql"), "CREATE TABLE orders (id integer);");

		runner().run(this::assertWorks);

		assertThat(this.database.queryStrings("SELECT script FROM public.flyway_schema_history"))
			.containsExactly("V1__orders.sql");
		assertThat(this.database.queryStrings("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
			.containsExactlyInAnyOrder("orders", "flyway_schema_history");
		assertThat(RecordingCallback.CALLERS).containsExactly("flyway_schema_history");
	}

	@Test
	void applicationsMigrationsRunFirstWhenTheyCreateTheSchema() throws IOException {
		copyTheLogsScripts();

		runner().withBean(Sender.class).withPropertyValues("fastbus.schema.mode=none").run(this::assertWorks);
	}

	@Test
	void schemaMadeByTheApplicationNamesTheModeThatAcceptsIt() throws IOException {
		copyTheLogsScripts();
		runner().withPropertyValues("fastbus.schema.mode=none").run(this::assertWorks);

		for (String mode : new String[] { "migrate", "validate" }) {
			runner().withPropertyValues("fastbus.schema.mode=" + mode)
				.run((context) -> assertThat(context).getFailure().hasMessageContaining("fastbus.schema.mode=none"));
		}
	}

	@Test
	void strategyThatTakesTheBroadcasterLetsAMigrationUseTheSchema() throws IOException {
		Files.writeString(this.scripts.resolve("V1__grant.sql"),
				"GRANT EXECUTE ON FUNCTION fastbus_log.broadcast(text, text) TO PUBLIC;");
		ApplicationContextRunner flywayFirst = runner().withUserConfiguration(WantsFlywayFirst.class);

		flywayFirst.run((context) -> assertThat(context).getFailure().hasStackTraceContaining("3F000"));
		flywayFirst.withUserConfiguration(AfterFastbus.class).run(this::assertWorks);
	}

	private void copyTheLogsScripts() throws IOException {
		Files.writeString(this.scripts.resolve("V0.1__schema.sql"), "CREATE SCHEMA fastbus_log;");
		for (Resource script : new PathMatchingResourcePatternResolver()
			.getResources("classpath*:dev/fastbus/postgres/migration/*.sql")) {
			Files.writeString(this.scripts.resolve(script.getFilename()),
					script.getContentAsString(StandardCharsets.UTF_8).replace("${schema}", "fastbus_log"));
		}
	}

	private ApplicationContextRunner runner() {
		return new ApplicationContextRunner()
			.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, FlywayAutoConfiguration.class,
					FastbusAutoConfiguration.class))
			.withPropertyValues("spring.datasource.url=" + this.database.url(),
					"spring.datasource.username=" + this.database.username(),
					"spring.flyway.locations=filesystem:" + this.scripts);
	}

	private void assertWorks(AssertableApplicationContext context) {
		assertThat(context).hasNotFailed();
		context.getBean(Broadcaster.class).withMode(DeliveryMode.SYNC).broadcast("orders", "one");
		assertThat(this.database.queryStrings("SELECT encode(payload, 'escape') FROM fastbus_log.message"))
			.containsExactly("one");
	}

	record Sender(Broadcaster broadcaster) {
	}

	// As JPA's entity manager factory does.
	@DependsOn("flywayInitializer")
	static class WantsFlywayFirst {

	}

	static class AfterFastbus {

		@Bean
		FlywayMigrationStrategy migrateAfterFastbus(Broadcaster broadcaster) {
			return Flyway::migrate;
		}

	}

}
