package dev.fastbus.autoconfigure;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

import javax.sql.DataSource;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.bus.Buses;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;

class ConnectionSettingsTests {

	private final Set<Thread> earlierThreads = Thread.getAllStackTraces().keySet();

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@Test
	void connectionDetailsAreEnoughWithNoDataSource() {
		String role = this.database.createRole("secret");
		this.database.execute("GRANT ALL ON DATABASE " + this.database.name() + " TO " + role);
		new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class))
			.withBean(JdbcConnectionDetails.class, () -> new Details(this.database.url(), role, "secret"))
			.run((context) -> {
				assertThat(context).hasNotFailed().doesNotHaveBean(DataSource.class);
				store(context.getBean(Buses.class).defaultBus().store().log(), message("a", "one"));
			});
		assertThat(this.database.queryStrings("SELECT encode(payload, 'escape') FROM fastbus_log.message"))
			.containsExactly("one");
		assertThat(this.database.queryStrings("SELECT tableowner FROM pg_tables WHERE schemaname = 'fastbus_log'"))
			.containsOnly(role);
	}

	@Test
	void poolOfAnotherKindLendsTheDetailsThatItWasMadeFrom() {
		withBootsDataSource().withPropertyValues("spring.datasource.type=" + SimpleDriverDataSource.class.getName())
			.run((context) -> {
				store(context.getBean(Buses.class).defaultBus().store().log(), message("a", "one"));
				assertThat(this.database
					.queryStrings("SELECT application_name FROM pg_stat_activity WHERE datname = current_database()"))
					.contains("fastbus");
			});
	}

	// As @AutoConfigureTestDatabase does, which leaves the real database's details
	// behind.
	@Test
	void replacedDataSourceKeepsTheBusOffTheConfiguredDatabase() {
		try (TestDatabase replacement = PostgresServer.shared().createDatabase()) {
			BeanDefinitionRegistryPostProcessor replace = (registry) -> {
				registry.removeBeanDefinition("dataSource");
				registry.registerBeanDefinition("dataSource",
						new RootBeanDefinition(DataSource.class, () -> new DriverManagerDataSource(replacement.url(),
								replacement.username(), replacement.password())));
			};
			withBootsDataSource().withBean(BeanDefinitionRegistryPostProcessor.class, () -> replace)
				.run((context) -> store(context.getBean(Buses.class).defaultBus().store().log(), message("a", "one")));

			assertThat(this.database.queryStrings("SELECT nspname FROM pg_namespace")).doesNotContain("fastbus_log");
			assertThat(replacement.queryLong("SELECT count(*) FROM fastbus_log.message")).isOne();
		}
	}

	@ParameterizedTest
	@CsvSource({ "never, false", "always, true" })
	void messagesArriveWithOrWithoutListening(String listen, boolean listens) throws Exception {
		try (TestInstance receiver = TestInstance.on(this.database).with("fastbus.listen=" + listen).start();
				TestInstance sender = TestInstance.on(this.database).with("fastbus.listen=never").start()) {
			FirstMessage first = new FirstMessage();
			receiver.receiver().subscribe("orders", StartPosition.now(), first);
			sender.broadcaster().broadcast("orders", "one");
			assertThat(first.text.get(30, TimeUnit.SECONDS)).isEqualTo("one");
			boolean listening = Thread.getAllStackTraces()
				.keySet()
				.stream()
				.anyMatch(
						(thread) -> thread.getName().equals("fastbus-listen") && !this.earlierThreads.contains(thread));
			assertThat(listening).isEqualTo(listens);
		}
	}

	private ApplicationContextRunner withBootsDataSource() {
		return new ApplicationContextRunner()
			.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, FastbusAutoConfiguration.class))
			.withPropertyValues("spring.datasource.url=" + this.database.url(),
					"spring.datasource.username=" + this.database.username());
	}

	private static final class FirstMessage implements BroadcastHandler {

		private final CompletableFuture<String> text = new CompletableFuture<>();

		@Override
		public void onMessage(ReceivedMessage message) {
			this.text.complete(message.text());
		}

		@Override
		public void onGap(Gap gap) {
			this.text.completeExceptionally(new AssertionError(gap));
		}

	}

	private record Details(String getJdbcUrl, String getUsername, String getPassword) implements JdbcConnectionDetails {

	}

}
