package dev.fastbus.autoconfigure;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

import javax.sql.DataSource;

import dev.fastbus.BroadcastListener;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Cluster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.bus.Buses;
import dev.fastbus.jetstream.JetStreamStore;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.RequiresNats;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

@RequiresNats
class JetStreamAutoConfigurationTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private final String stream = NatsServer.newStreamName();

	private final ApplicationContextRunner runner = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(SslAutoConfiguration.class, DataSourceAutoConfiguration.class,
				FastbusNoDataSourceAutoConfiguration.class, FastbusAutoConfiguration.class))
		.withPropertyValues("fastbus.schema.name=" + this.stream);

	@Test
	void serversAloneGiveAnApplicationWithNoDatabaseABus() {
		ApplicationContextRunner instance = this.runner.withBean(Shop.class)
			.withPropertyValues("fastbus.jetstream.servers= " + NatsServer.shared().url() + " ,");
		instance.run((one) -> instance.run((other) -> {
			assertThat(one).doesNotHaveBean(DataSource.class);

			one.getBean(Broadcaster.class).broadcast("orders", "o-1");

			assertThat(one.getBean(Cluster.class)
				.awaitHandledEverywhere(one.getBean(Cluster.class).mark(TIMEOUT), TIMEOUT)).isEmpty();
			assertThat(other.getBean(Cluster.class).members()).hasSize(2);
			assertThat(other.getBean(Shop.class).heard).containsExactly("o-1");
			await().atMost(TIMEOUT)
				.until(() -> one.getBean(Shop.class).handled.get() + other.getBean(Shop.class).handled.get() > 0);
		}));
	}

	@Test
	void namedBusIsOnJetStreamWhileTheDefaultOneStaysInTheDatabase() {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				TestInstance instance = TestInstance.on(database)
					.with("fastbus.jetstream.servers=" + NatsServer.shared().url(),
							"fastbus.buses.telemetry.store=jetstream",
							"fastbus.buses.telemetry.schema.name=" + this.stream)
					.withClasses(Senders.class)
					.start()) {
			Senders senders = instance.bean(Senders.class);
			List<Receipt> receipts = instance.bean(TransactionTemplate.class).execute((status) -> {
				assertThatExceptionOfType(BroadcastRejectedException.class)
					.isThrownBy(() -> senders.telemetry().withMode(DeliveryMode.SYNC).broadcast("a", "refused"))
					.withMessageContaining("transaction");
				return List.of(senders.audit().withMode(DeliveryMode.SYNC).broadcast("a", "entry"),
						senders.telemetry().broadcast("a", "sample"));
			});

			assertThat(receipts).allMatch((receipt) -> receipt.await(TIMEOUT) instanceof Outcome.Stored);
			assertThat(database.queryLong("SELECT count(*) FROM fastbus_log.message")).isOne();
			assertThat(instance.bean(Buses.class).all()).map((bus) -> bus.store() instanceof JetStreamStore)
				.containsExactly(false, true);
		}
	}

	@Test
	void loginAndTlsComeFromPropertiesAndABundle(@TempDir Path directory) throws Exception {
		Path certificate = writeCertificate(directory);
		try (NatsServer server = NatsServer.start("""
				authorization { user: shop, password: secret }
				tls { cert_file: "%s", key_file: "%s" }""".formatted(certificate, directory.resolve("key.pem")))) {
			ApplicationContextRunner secured = this.runner.withPropertyValues(
					"spring.ssl.bundle.pem.nats.truststore.certificate=" + certificate,
					"fastbus.jetstream.ssl.bundle=nats", "fastbus.jetstream.servers=" + server.url(),
					"fastbus.jetstream.username=shop", "fastbus.jetstream.password=secret");

			secured.run((context) -> assertThat(context.getBean(Broadcaster.class).broadcast("a", "b").await(TIMEOUT))
				.isInstanceOf(Outcome.Stored.class));
			assertFails(secured.withPropertyValues("fastbus.jetstream.password=wrong"), "refused the login");
			assertFails(secured.withPropertyValues("fastbus.jetstream.servers=localhost:" + server.port()),
					"matching localhost");
		}
	}

	@Test
	void namedBusWithItsOwnServersAndTokenInheritsNoOtherLogin() {
		try (NatsServer first = NatsServer.start("authorization { user: shop, password: secret }");
				NatsServer second = NatsServer.start("authorization { token: t0ken }")) {
			this.runner
				.withPropertyValues("fastbus.jetstream.servers=" + first.url(), "fastbus.jetstream.username=shop",
						"fastbus.jetstream.password=secret", "fastbus.buses.far.jetstream.servers=" + second.url(),
						"fastbus.buses.far.jetstream.token=t0ken")
				.run((context) -> assertThat(context.getBean(Buses.class).all()).hasSize(2)
					.allMatch((bus) -> bus.store() instanceof JetStreamStore));
		}
	}

	@ParameterizedTest
	@CsvSource(delimiter = '|', textBlock = """
			servers=                    | fastbus.jetstream.servers
			username=shop               | fastbus.jetstream.password
			credentials=missing.creds   | fastbus.jetstream.credentials
			credentials=pom.xml         | fastbus.jetstream.credentials
			ssl.bundle=missing          | fastbus.jetstream.ssl.bundle
			""")
	void settingThatCannotWorkIsNamed(String setting, String named) {
		assertFails(
				this.runner.withPropertyValues("fastbus.store=jetstream",
						"fastbus.jetstream.servers=" + NatsServer.shared().url(), "fastbus.jetstream." + setting),
				named);
	}

	@Test
	void missingModuleIsNamed() {
		assertFails(
				this.runner.withClassLoader(new FilteredClassLoader(JetStreamStore.class))
					.withPropertyValues("fastbus.jetstream.servers=" + NatsServer.shared().url()),
				"dev.fastbus:fastbus-jetstream");
	}

	private static void assertFails(ApplicationContextRunner runner, String text) {
		runner.run((context) -> assertThat(NestedExceptionUtils.getMostSpecificCause(context.getStartupFailure()))
			.hasMessageContaining(text));
	}

	// It names the server by its address only.
	private static Path writeCertificate(Path directory) throws Exception {
		Path file = directory.resolve("keys.p12");
		Process keytool = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
				"-genkeypair", "-alias", "nats", "-keyalg", "RSA", "-dname", "CN=nats", "-ext", "san=ip:127.0.0.1",
				"-storepass", "changeit", "-keystore", file.toString())
			.start();
		assertThat(keytool.waitFor()).isZero();
		KeyStore keys = KeyStore.getInstance(file.toFile(), "changeit".toCharArray());
		Files.writeString(directory.resolve("key.pem"),
				pem("PRIVATE KEY", keys.getKey("nats", "changeit".toCharArray()).getEncoded()));
		return Files.writeString(directory.resolve("certificate.pem"),
				pem("CERTIFICATE", keys.getCertificate("nats").getEncoded()));
	}

	private static String pem(String type, byte[] bytes) {
		return "-----BEGIN %s-----\n%s\n-----END %1$s-----\n".formatted(type,
				Base64.getMimeEncoder().encodeToString(bytes));
	}

	record Senders(Broadcaster audit, @Qualifier("telemetry") Broadcaster telemetry) {
	}

	static class Shop {

		final List<String> heard = new CopyOnWriteArrayList<>();

		final AtomicInteger handled = new AtomicInteger();

		@BroadcastListener("orders")
		void hear(String order) {
			this.heard.add(order);
		}

		@BroadcastListener(value = "orders", durable = "mailer")
		void handle(String order) {
			this.handled.incrementAndGet();
		}

	}

}
