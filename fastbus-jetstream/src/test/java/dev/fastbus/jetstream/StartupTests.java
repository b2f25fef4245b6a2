package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.List;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import io.nats.client.api.RetentionPolicy;
import io.nats.client.api.StorageType;
import io.nats.client.api.StreamConfiguration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

@RequiresNats
class StartupTests {

	private final TestStream stream = new TestStream(NatsServer.shared());

	@AfterEach
	void close() throws Exception {
		this.stream.close();
	}

	@Test
	void streamThatCouldLoseMessagesIsRefusedWithEveryReason() throws Exception {
		this.stream.operator()
			.addStream(StreamConfiguration.builder()
				.name(this.stream.name)
				.subjects(this.stream.name + ".>")
				.storageType(StorageType.Memory)
				.retentionPolicy(RetentionPolicy.Interest)
				.maxAge(Duration.ofHours(1))
				.maxBytes(1 << 20)
				.maxMessages(10)
				.noAck(true)
				.build());

		assertThatExceptionOfType(DatabaseSetupException.class).isThrownBy(this.stream::store)
			.withMessageContainingAll(this.stream.name, "subjects must", "storage must", "retention must", "max_age",
					"max_bytes", "max_msgs must", "no_ack", "fastbus.retention");
	}

	@Test
	void validatingCreatesNothingAndAcceptsWhatExists() {
		JetStreamStore.Builder validating = this.stream.builder(NatsServer.shared().url())
			.schemaMode(SchemaMode.VALIDATE);
		assertThatExceptionOfType(DatabaseSetupException.class).isThrownBy(() -> this.stream.started(validating))
			.withMessageContainingAll("has no stream", "fastbus.schema.mode");

		String id = this.stream.store().identity().id(soon());

		assertThat(this.stream.started(validating).identity().id(soon())).isEqualTo(id);
	}

	@Test
	void serverWithoutJetStreamIsNamed() {
		NatsServer plain = this.stream.closing(NatsServer.startWithoutJetStream(""));

		assertThatExceptionOfType(DatabaseSetupException.class)
			.isThrownBy(() -> this.stream.started(this.stream.builder(plain.url())))
			.withMessageContainingAll("without JetStream", "--jetstream");
	}

	@Test
	void serverThatIsAwayStopsStartUpOrIsAwaitedInTheBackground() {
		NatsServer server = this.stream.closing(NatsServer.start(""));
		server.kill();
		JetStreamStore.Builder builder = this.stream.builder(server.url().replace("//", "//user:secret@"));
		assertThatExceptionOfType(DatabaseSetupException.class).isThrownBy(() -> this.stream.started(builder))
			.withMessageContainingAll(server.url(), "Connection refused", "fastbus.startup.mode")
			.withMessageNotContaining("secret");

		Store store = this.stream.started(builder.startupMode(StartupMode.BACKGROUND));
		assertThat(store.whyNotReady()).isPresent();
		server.start();

		assertThat(store.log().ready()).succeedsWithin(Duration.ofSeconds(30));
	}

	@ParameterizedTest
	@ValueSource(strings = { "", " , ", "http://host", "nats://user:secret@", "host:99999", "two words" })
	void addressThatCannotWorkNamesItsSetting(String address) {
		assertThatExceptionOfType(InvalidSettingException.class).isThrownBy(() -> JetStreamStore.at(List.of(address)))
			.withMessageContaining("jetstream.servers")
			.withMessageNotContaining("secret");
	}

}
