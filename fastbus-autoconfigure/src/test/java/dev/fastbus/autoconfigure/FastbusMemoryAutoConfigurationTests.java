package dev.fastbus.autoconfigure;

import java.util.List;

import javax.sql.DataSource;
import javax.sql.XADataSource;

import dev.fastbus.Broadcaster;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;

import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

class FastbusMemoryAutoConfigurationTests {

	private static final String MEMORY = "fastbus.store=memory";

	@Test
	void wholeApplicationStartsWithNoDatabase() {
		try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Application.class)
			.web(WebApplicationType.NONE)
			.properties(MEMORY, "spring.main.banner-mode=off")
			.run()) {
			context.getBean(Broadcaster.class).broadcast("a", "1");

			assertThat(sent(context.getBean(TestBus.class))).containsExactly("1");
			assertThat(context.getBeanNamesForType(DataSource.class)).isEmpty();
			assertThat(context.getBeanNamesForType(XADataSource.class)).isEmpty();
		}
	}

	@Test
	void lazyContextRecordsFromTheStartAndSurvivesARestart() {
		try (TestInstance instance = TestInstance.builder().with(MEMORY, "spring.datasource.url=").lazily().start()) {
			instance.broadcaster().broadcast("a", "1");
			instance.context().stop();
			instance.context().start();
			instance.broadcaster().broadcast("a", "2");

			assertThat(sent(instance.bean(TestBus.class))).containsExactly("1", "2");
		}
	}

	@Test
	void applicationKeepsItsDatabaseAndItsTransactions() {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				TestInstance instance = TestInstance.on(database).with(MEMORY).start()) {
			TransactionTemplate transactions = instance.bean(TransactionTemplate.class);
			transactions.executeWithoutResult((status) -> {
				instance.broadcaster().broadcast("a", "rolled back");
				status.setRollbackOnly();
			});
			transactions.executeWithoutResult((status) -> instance.broadcaster().broadcast("a", "committed"));

			assertThat(sent(instance.bean(TestBus.class))).containsExactly("committed");
			assertThat(database.queryLong("SELECT count(*) FROM pg_namespace WHERE nspname = 'fastbus_log'")).isZero();
		}
	}

	@Test
	void connectionDetailsCountAsADatabase() {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				TestInstance instance = TestInstance.builder()
					.with(MEMORY)
					.withBean("details", JdbcConnectionDetails.class, new Details(database))
					.start()) {
			assertThat(instance.bean(JdbcTemplate.class).queryForObject("SELECT current_database()", String.class))
				.isEqualTo(database.name());
		}
	}

	@Test
	void badSizeNamesItsProperty() {
		assertThatException().isThrownBy(TestInstance.builder().with(MEMORY, "fastbus.memory.max-size=0")::start)
			.withStackTraceContaining("fastbus.memory.max-size");
	}

	private static List<String> sent(TestBus bus) {
		return bus.sent("**").stream().map(ReceivedMessage::text).toList();
	}

	@EnableAutoConfiguration
	static class Application {

	}

	private record Details(TestDatabase database) implements JdbcConnectionDetails {

		@Override
		public String getUsername() {
			return this.database.username();
		}

		@Override
		public String getPassword() {
			return this.database.password();
		}

		@Override
		public String getJdbcUrl() {
			return this.database.url();
		}

	}

}
