package dev.fastbus.jetstream;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import io.nats.client.JetStreamManagement;
import io.nats.client.PurgeOptions;
import io.nats.client.api.MessageInfo;
import io.nats.client.api.StreamConfiguration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

/** What an operator, or a failing server, does to the stream. */
@RequiresNats
class OutsideChangeTests {

	private final TestStream stream = new TestStream(NatsServer.shared());

	@AfterEach
	void close() throws Exception {
		this.stream.close();
	}

	@ParameterizedTest
	@ValueSource(strings = { "purge", "delete", "recreate" })
	void idleReceiverGetsAGapAndThenGoesOn(String change) throws Exception {
		Bus bus = this.stream.bus((builder) -> builder.set(BusSetting.MODE, DeliveryMode.SYNC));
		Inbox inbox = new Inbox();
		bus.receiver().subscribe("a", StartPosition.earliest(), inbox);
		bus.broadcaster().broadcast("a", "before");
		inbox.awaitExactly("before");

		StreamConfiguration config = this.stream.operator().getStreamInfo(this.stream.name).getConfiguration();
		if (change.equals("purge")) {
			this.stream.operator().purgeStream(this.stream.name);
		}
		else {
			this.stream.operator().deleteStream(this.stream.name);
		}
		if (change.equals("recreate")) {
			this.stream.operator().addStream(config);
		}

		inbox.awaitExactly("before", "LOG_RESET");
		bus.broadcaster().broadcast("a", "after");
		inbox.awaitExactly("before", "LOG_RESET", "after");
	}

	@Test
	void purgeOfTheOldestRecordsMovesTheFloor() throws Exception {
		MessageLog log = this.stream.store().log();
		Position first = store(log, message("a", "1"));
		Position second = store(log, message("a", "2"));
		store(log, message("a", "3"));

		this.stream.operator().purgeStream(this.stream.name, PurgeOptions.builder().keep(1).build());

		assertThat(readAfter(log, first)).extracting(Page::continuity, Page::end)
			.containsExactly(Page.Continuity.EXPIRED, second);
		assertThat(texts(log)).containsExactly("3");
	}

	@Test
	void holeInTheMiddleIsNeverPassedSilently() throws Exception {
		MessageLog log = this.stream.store().log();
		Position first = store(log, message("a", "1"));
		UUID writer = UUID.randomUUID();
		log.append(batch(writer, 0, 1, message("a", "2")), soon());
		store(log, message("a", "3"));

		this.stream.operator()
			.purgeStream(this.stream.name, PurgeOptions.subject(new Names(this.stream.name).log(writer.toString())));

		assertThat(readAfter(log, first).continuity()).isEqualTo(Page.Continuity.EXPIRED);
		assertThat(texts(log)).containsExactly("3");
	}

	@Test
	void recordThatContinuesALostHistoryBeginsANewOne() throws Exception {
		MessageLog log = this.stream.store().log();
		Position first = store(log, message("a", "1"));
		try (TestStream other = new TestStream(NatsServer.shared())) {
			MessageLog lost = other.store().log();
			store(lost, message("a", "lost 1"));
			store(lost, message("a", "lost 2"));
			MessageInfo last = other.operator().getMessage(other.name, 3);
			this.stream.connection().jetStream().publish(new Names(this.stream.name).log("stale"), last.getData());
		}

		assertThat(readAfter(log, first).continuity()).isEqualTo(Page.Continuity.RESET);
		store(log, message("a", "new"));
		assertThat(texts(log)).containsExactly("new");
	}

	@Test
	void serverThatHasLostAcknowledgedRecordsGivesThoseWhoHadThemAGap() throws Exception {
		Store store = this.stream.store();
		MessageLog log = store.log();
		Position kept = store(log, message("a", "kept"));
		store(log, message("a", "lost"));
		Position lost = store(log, message("a", "lost"));
		JetStreamManagement operator = this.stream.operator();
		StreamConfiguration config = operator.getStreamInfo(this.stream.name).getConfiguration();
		List<MessageInfo> start = List.of(operator.getMessage(this.stream.name, 1),
				operator.getMessage(this.stream.name, 2));

		store.stop();
		operator.deleteStream(this.stream.name);
		operator.addStream(config);
		for (MessageInfo message : start) {
			this.stream.connection().jetStream().publish(message.getSubject(), message.getData());
		}
		store.start((event) -> {
		});

		assertThat(readAfter(log, lost).continuity()).isEqualTo(Page.Continuity.RESET);
		assertThat(readAfter(log, kept).continuity()).isEqualTo(Page.Continuity.INTACT);
		assertThat(store(log, message("a", "new")).sequence()).isEqualTo(2);
	}

	@Test
	void lostRecordIsNoticedWhenAnotherHasTakenItsOffset() throws Exception {
		try (NatsServer server = NatsServer.start(""); TestStream own = new TestStream(server)) {
			Store store = own.store();
			Position kept = store(store.log(), message("a", "kept"));
			store.stop();
			server.stop();
			Runnable restore = server.backUp();
			server.start();
			store.start((event) -> {
			});
			Position lost = store(store.log(), message("a", "lost"));

			store.stop();
			server.stop();
			restore.run();
			server.start();
			store(own.store().log(), message("a", "new"));
			store.start((event) -> {
			});

			assertThat(readAfter(store.log(), lost).continuity()).isEqualTo(Page.Continuity.RESET);
			store(store.log(), message("a", "next"));
			assertThat(readAfter(store.log(), kept).continuity()).isEqualTo(Page.Continuity.INTACT);
			assertThat(texts(store.log())).containsExactly("kept", "new", "next");
		}
	}

	@Test
	void strayMessagesCostNothing() throws Exception {
		MessageLog log = this.stream.store().log();
		Names names = new Names(this.stream.name);
		store(log, message("a", "1"));
		for (String stray : List.of("", "a stray that is longer than the magic number")) {
			this.stream.connection().publish(names.news(), stray.getBytes(StandardCharsets.UTF_8));
			this.stream.connection().jetStream().publish(names.log("stray"), stray.getBytes(StandardCharsets.UTF_8));
		}

		assertThat(store(log, message("a", "2")).sequence()).isEqualTo(2);
		assertThat(texts(log)).containsExactly("1", "2");
	}

}
