package example;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * This module's class path is the starter's, so optional dependencies are really absent.
 */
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
