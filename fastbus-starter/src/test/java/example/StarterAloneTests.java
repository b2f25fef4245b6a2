package example;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

import javax.sql.DataSource;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

/**
 * This module's class path is the starter's, so optional dependencies are really absent.
 */
@ExtendWith(OutputCaptureExtension.class)
class StarterAloneTests {

	private static final List<String> OPTIONAL = List.of("jakarta.servlet.Servlet",
			"org.springframework.web.servlet.DispatcherServlet", "org.springframework.messaging.Message",
			"org.springframework.web.socket.WebSocketHandler",
			"org.springframework.boot.health.contributor.HealthIndicator",
			"org.springframework.boot.actuate.endpoint.annotation.Endpoint", "io.micrometer.tracing.Tracer");

	@Test
	void broadcastsARecordWithNoOptionalDependency() throws Exception {
		assertThat(OPTIONAL).noneMatch((name) -> ClassUtils.isPresent(name, null));
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				ConfigurableApplicationContext context = SpringApplication.run(Shop.class,
						"--spring.datasource.url=" + database.url(),
						"--spring.datasource.username=" + database.username(),
						"--spring.datasource.password=" + database.password())) {
			context.getBean(Broadcaster.class).broadcast("orders.shipped", new Shipped(17));

			assertThat(context.getBean(Shop.class).received.get(30, TimeUnit.SECONDS)).isEqualTo(new Shipped(17));
		}
	}

	@Test
	void busUrlIsEnoughForAnApplicationWithNoDatabaseOfItsOwn() throws Exception {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				ConfigurableApplicationContext context = SpringApplication.run(Shop.class,
						"--fastbus.datasource.url=" + database.url(),
						"--fastbus.datasource.username=" + database.username(),
						"--fastbus.datasource.password=" + database.password())) {
			context.getBean(Broadcaster.class).broadcast("orders.shipped", new Shipped(17));

			assertThat(context.getBean(Shop.class).received.get(30, TimeUnit.SECONDS)).isEqualTo(new Shipped(17));
			assertThat(context.getBeanNamesForType(DataSource.class)).isEmpty();
		}
	}

	@Test
	void missingUrlAsksForPostgresAndNotForAnEmbeddedDatabase(CapturedOutput output) {
		assertThatException().isThrownBy(() -> SpringApplication.run(Shop.class));

		assertThat(output).contains("fastbus needs a database", "spring.datasource.url")
			.doesNotContain("H2, HSQL or Derby");
	}

	@Test
	void sharedDestinationsAskForTheMissingDependency(CapturedOutput output) {
		assertThatException().isThrownBy(() -> SpringApplication.run(Shop.class, "--fastbus.store=memory",
				"--fastbus.stomp.shared-destinations=/topic/**"));

		assertThat(output).contains("needs spring-boot-starter-websocket");
	}

	@ParameterizedTest
	@ValueSource(strings = { "--fastbus.enabled=false", "--spring.datasource.url=jdbc:nonsense:" })
	void otherDataSourceFailuresKeepBootsExplanation(String argument, CapturedOutput output) {
		assertThatException().isThrownBy(() -> SpringApplication.run(Shop.class, argument));

		assertThat(output).contains("Failed to configure a DataSource").doesNotContain("fastbus needs");
	}

	record Shipped(int order) {
	}

	@SpringBootApplication(proxyBeanMethods = false)
	static class Shop {

		final CompletableFuture<Shipped> received = new CompletableFuture<>();

		@BroadcastListener("orders.*")
		void on(Shipped event) {
			this.received.complete(event);
		}

	}

}
