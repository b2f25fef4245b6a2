package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.BulkOptions;
import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.Receipt;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.AppendResult.Stored;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Store;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

/** What one instance remembers must never outvote what another has stored. */
@RequiresNats
class SharedStreamTests {

	private static final String APPEND = "fastbus\0\1\0";

	private final TestStream stream = new TestStream(NatsServer.shared());

	private final UUID writer = UUID.randomUUID();

	@AfterEach
	void close() throws Exception {
		this.stream.close();
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void ticketsAndFencesOfAnotherInstanceHold(boolean trimmed) {
		Store one = this.stream.store();
		Store other = this.stream.store();
		one.log().append(batch(this.writer, 0, 1, message("a", "1")), soon());
		AppendResult second = other.log().append(batch(this.writer, 0, 2, message("a", "2")), soon());
		other.log().fence(this.writer, 0, true, soon());
		store(other.log(), message("a", "3"));
		other.trimmer().trim(Limits.through(trimmed ? 3 : 0), soon());
		one.log().range(soon());

		assertThat(one.log().append(batch(this.writer, 0, 2, message("a", "2")), soon())).isEqualTo(second);
		assertThat(one.log().append(batch(this.writer, 0, 3, message("a", "late")), soon()))
			.isEqualTo(new AppendResult.Fenced(1));
	}

	@Test
	void newInstanceKnowsKeysThatAreRetainedOrTrimmed() {
		Store one = this.stream.store();
		Map<String, Position> originals = new HashMap<>();
		for (int i = 1; i <= 6; i++) {
			originals.put("k" + i, ((Stored) one.log().append(keyed(List.of("k" + i)), soon())).first());
			one.trimmer().trim(Limits.through(2 * ((i - 1) / 2)), soon());
		}

		assertThat(this.stream.store().log().append(keyed(List.copyOf(originals.keySet())), soon()))
			.isEqualTo(new AppendResult.Repeated(originals));
	}

	@Test
	void trimRemovesTheRecordsFromTheServer() throws Exception {
		Store store = this.stream.store();
		store(store.log(), message("a", new byte[100_000]));

		store.trimmer().trim(Limits.through(1), soon());

		assertThat(this.stream.operator().getStreamInfo(this.stream.name).getStreamState().getByteCount())
			.isLessThan(1000);
		LogTrimmer.Footprint footprint = store.trimmer().footprint(soon()).orElseThrow();
		assertThat(footprint.diskBytes()).isBetween(1L, 2000L);
		assertThat(footprint.retainedBytes()).isZero();
		assertThat(footprint.trimmedBytes()).isGreaterThan(100_000);
	}

	@Test
	void lostReplyIsNotStoredTwiceAndLateAppendIsFenced() {
		FaultProxy proxy = this.stream.closing(NatsServer.shared().newProxy());
		MessageLog log = this.stream.started(this.stream.builder(NatsServer.url(proxy.port()))).log();
		Append first = batch(this.writer, 0, 1, message("a", "1"));
		proxy.cutAfterCommit(APPEND);
		assertUnanswered(log, first);
		assertThat(log.append(first, soon())).isInstanceOf(Stored.class);

		Held late = proxy.holdNext(APPEND);
		assertUnanswered(log, batch(this.writer, 0, 2, message("a", "late")));
		assertThat(log.fence(this.writer, 0, false, soon()).lastStored().lastTicket()).isOne();
		late.release();

		assertThat(texts(log)).containsExactly("1");
	}

	@Test
	void silentLinkIsGivenUpForANewOne() {
		FaultProxy proxy = this.stream.closing(NatsServer.shared().newProxy());
		MessageLog log = this.stream.started(this.stream.builder(NatsServer.url(proxy.port()))).log();
		proxy.silenceExisting();

		assertThatExceptionOfType(LogException.class)
			.isThrownBy(() -> log.range(Deadline.after(Duration.ofMillis(500))));

		await().ignoreException(LogException.class)
			.until(() -> log.range(Deadline.after(Duration.ofSeconds(1))) != null);
		proxy.cutAll();
	}

	@Test
	void idleStoreTellsOfAnOutageAndItsEnd() {
		FaultProxy proxy = this.stream.closing(NatsServer.shared().newProxy());
		List<Object> events = new CopyOnWriteArrayList<>();
		this.stream.closing(this.stream.builder(NatsServer.url(proxy.port())).build()).start(events::add);

		proxy.refuse();
		await().until(() -> !events.isEmpty());
		proxy.restore();

		await().until(() -> events.size() > 1);
		assertThat(events.subList(0, 2)).hasExactlyElementsOfTypes(ConnectionLostEvent.class,
				ConnectionRestoredEvent.class);
	}

	@Test
	void batchesAreCutToTheServersLargestMessageAndALargerUnitIsRejected() {
		Bus bus = this.stream.bus((builder) -> builder.set(BusSetting.BATCH_LINGER, Duration.ofMillis(100))
			.set(BusSetting.BATCH_MAX_SIZE, 8L << 20));
		Broadcaster broadcaster = bus.broadcaster();

		List<Receipt> receipts = IntStream.range(0, 5)
			.mapToObj((i) -> broadcaster.broadcast("a", new byte[(i == 0) ? 1_047_000 : 400_000]))
			.toList();

		assertThat(receipts).allMatch((receipt) -> receipt.await(Duration.ofSeconds(30)) instanceof Outcome.Stored);
		OutgoingMessage half = OutgoingMessage.of("a", new byte[600_000]);
		try (Bulk bulk = broadcaster.openBulk(BulkOptions.haltOnFailure())) {
			for (Runnable call : List.<Runnable>of(() -> broadcaster.broadcast("a", new byte[1 << 20]),
					() -> broadcaster.broadcastAll(List.of(half, half)), () -> bulk.add("a", new byte[1 << 20]))) {
				assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(call::run)
					.withMessageContaining("max_payload")
					.extracting(BroadcastRejectedException::reason)
					.isEqualTo(BroadcastRejectedException.Reason.TOO_LARGE);
			}
		}
	}

	private static void assertUnanswered(MessageLog log, Append append) {
		assertThatExceptionOfType(LogException.class).isThrownBy(() -> log.append(append, soon()))
			.extracting(LogException::kind)
			.isEqualTo(LogException.Kind.UNANSWERED);
	}

	private static Append keyed(List<String> keys) {
		return new Append(UUID.randomUUID(), 0, 1, 1, keys.stream().map((key) -> message("a", key)).toList(), null,
				keys.stream().map((key) -> new Append.Key(key, keys.indexOf(key), Duration.ofHours(1))).toList(),
				List.of());
	}

}
