package dev.fastbus.jetstream;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DeadLetterStore.Cause;
import dev.fastbus.store.DeadLetterStore.Copy;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberStore.Profile;
import dev.fastbus.store.MemberStore.Report;
import dev.fastbus.store.Store;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import dev.fastbus.testbed.contract.Claimant;
import io.nats.client.JetStreamApiException;
import io.nats.client.JetStreamManagement;
import io.nats.client.PurgeOptions;
import io.nats.client.api.MessageInfo;
import io.nats.client.api.StreamConfiguration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Opens streams as format 1 wrote them. The fixture has a line for each message: its
 * stream, offset, subject and bytes. It is never written again; a new format gets
 * another.
 */
@RequiresNats
class FormatFixtureTests {

	private static final Path FIXTURE = Path.of("src/test/resources/format-1.txt");

	private static final UUID TRIMMED_WRITER = new UUID(1, 1);

	private static final UUID WRITER = new UUID(2, 2);

	private static final LogMessage MESSAGE = new LogMessage("заказы.new", new byte[] { 0, -1 }, Map.of("k", "é"),
			LogMessage.NEVER);

	private static final Copy COPY = new Copy(MESSAGE.withOrigin(5), Instant.ofEpochSecond(1), 3,
			new Cause("Boom", "Boom: no"));

	private static final StoredLimits LIMITS = new StoredLimits(Duration.ofDays(3), 1L << 30, true);

	private static final Position FAR = Position.of(9, 9);

	private static final Obstacle OBSTACLE = new Obstacle(FAR, new Gap(Gap.Reason.EXPIRED, OptionalLong.of(2), FAR),
			"stopped");

	private final TestStream stream = new TestStream(NatsServer.shared());

	@AfterEach
	void close() throws Exception {
		this.stream.close();
	}

	@Test
	void everythingOfFormat1OpensWhole() throws Exception {
		load();
		Store store = this.stream.store();

		List<StoredBatch> batches = batches(store.log());
		assertThat(batches).extracting(StoredBatch::firstSequence).containsExactly(2L, 4L);
		assertThat(batches.get(0).messages().get(0)).usingRecursiveComparison().isEqualTo(MESSAGE.withOrigin(2));
		assertThat(batches.get(0).messages()).extracting(LogMessage::isExpired).containsExactly(false, true);
		assertThat(batches.get(1).notice()).isEqualTo(new LossNotice(Set.of("lost")));
		assertThat(store.log().append(batch(TRIMMED_WRITER, 1, 1, message("a", "again")), soon()))
			.isEqualTo(new AppendResult.Stored(1, 1, store.log().range(soon()).floor()));
		assertThat(store.log().append(batch(WRITER, 0, 9, message("a", "late")), soon()))
			.isEqualTo(new AppendResult.Fenced(1));
		for (String key : List.of("trimmed", "retained")) {
			assertThat(store.log().append(keyed(UUID.randomUUID(), 0, key, MESSAGE), soon()))
				.isInstanceOf(AppendResult.Repeated.class);
		}
		DurableStore.Entry mailer = store.durable().find("mailer", soon());
		assertThat(mailer.partitions()).extracting(Partition::obstacle).containsExactly(null, OBSTACLE);
		assertThat(mailer.partitions().get(0).position()).isEqualTo(batches.get(0).positionOf(2));
		assertThat(mailer.retries()).containsExactly(new DurableStore.RetryRequest(batches.get(0).positionOf(2), 7));
		assertThat(store.durable().deadLetters().find("mailer", batches.get(0).positionOf(2), soon()).copy())
			.usingRecursiveComparison()
			.isEqualTo(COPY);
		assertThat(store.members().renew(report(UUID.randomUUID(), Duration.ofHours(1)), soon()).lapsed())
			.singleElement()
			.extracting(MemberStore.Lapsed::id, MemberStore.Lapsed::will)
			.containsExactly(WRITER, ".will");
		assertThat(store.trimmer().storedLimits(soon())).isEqualTo(LIMITS);
		assertThat(store.identity().id(soon())).isEqualTo(Files.readAllLines(FIXTURE).get(0));
	}

	@Test
	void laterFormatIsRefusedAndLeftAlone() throws Exception {
		Store store = this.stream.store();
		byte[] later = Header.first(1).toBytes();
		later[Long.BYTES]++;
		this.stream.connection().jetStream().publish(new Names(this.stream.name).log("floor"), later);

		assertThatExceptionOfType(LogException.class).isThrownBy(() -> store.log().range(soon()))
			.withMessageContaining("format 2");
	}

	@Test
	@EnabledIfSystemProperty(named = "fastbus.fixture.write", matches = "true")
	void write() throws Exception {
		Store store = this.stream.store();
		store.log().fence(TRIMMED_WRITER, 0, true, soon());
		store.log().append(keyed(TRIMMED_WRITER, 1, "trimmed", MESSAGE), soon());
		store.trimmer().trim(LogTrimmer.Limits.through(1), soon());
		store.log()
			.append(keyed(WRITER, 0, "retained", MESSAGE, new LogMessage("a", new byte[0], Map.of(), 1)), soon());
		store.log().append(Append.of(WRITER, 0, 2, new LossNotice(Set.of("lost"))), soon());
		store.log().fence(WRITER, 0, false, soon());
		Position floor = store.log().range(soon()).floor();
		store.durable().create("mailer", "**", floor, soon());
		store.durable().declare("mailer", 2, soon());
		store.durable().repartition("mailer", soon());
		Claimant owner = new Claimant(store.durable(), "mailer", Duration.ofHours(1));
		owner.acquire();
		owner.releaseBefore(1, floor, OBSTACLE);
		DeadLetterStore letters = store.durable().deadLetters();
		letters.add(new DurableStore.Advance(owner.lease(), 0, floor, batches(store.log()).get(0).positionOf(2)), COPY,
				7, 1, soon());
		letters.requestRetry("mailer", 2, soon());
		store.members().renew(report(WRITER, Duration.ZERO), soon());
		store.trimmer().storeLimits(LIMITS, soon());
		List<String> lines = new ArrayList<>(List.of(store.identity().id(soon())));
		store.close();
		for (String name : streams()) {
			long last = this.stream.operator().getStreamInfo(name).getStreamState().getLastSequence();
			for (long offset = 1; offset <= last; offset++) {
				try {
					MessageInfo message = this.stream.operator().getMessage(name, offset);
					lines
						.add(String
							.join(" ", name, Long.toString(offset), message.getSubject(),
									Base64.getEncoder().encodeToString(message.getData()))
							.replace(this.stream.name, "@"));
				}
				catch (JetStreamApiException ignored) {
					// It was trimmed or replaced.
				}
			}
		}
		Files.write(FIXTURE, lines, StandardOpenOption.CREATE_NEW);
	}

	private void load() throws Exception {
		this.stream.store().close();
		JetStreamManagement operator = this.stream.operator();
		for (String name : streams()) {
			StreamConfiguration config = operator.getStreamInfo(name).getConfiguration();
			operator.deleteStream(name);
			operator.addStream(config);
		}
		List<String> lines = Files.readAllLines(FIXTURE);
		for (String line : lines.subList(1, lines.size())) {
			String[] parts = line.replace("@", this.stream.name).split(" ");
			while (operator.getStreamInfo(parts[0]).getStreamState().getLastSequence() + 1 < Long.parseLong(parts[1])) {
				this.stream.connection().jetStream().publish(parts[2], new byte[0]);
				operator.purgeStream(parts[0], PurgeOptions.subject(parts[2]));
			}
			this.stream.connection().jetStream().publish(parts[2], Base64.getDecoder().decode(line.split(" ")[3]));
		}
	}

	private List<String> streams() {
		return List.of(this.stream.name, "KV_" + this.stream.name);
	}

	private static Append keyed(UUID writer, long generation, String key, LogMessage... messages) {
		return new Append(writer, generation, 1, 1, List.of(messages), null,
				List.of(new Append.Key(key, 0, Duration.ofDays(365_000))), List.of());
	}

	private static Report report(UUID id, Duration lease) {
		return new Report(new Profile(id, "shop", "1.0", "host", Instant.EPOCH), lease, null,
				new MemberStore.Will(".will", Duration.ZERO, null));
	}

}
