package dev.fastbus.test;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DurableListeners;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;
import static org.mockito.Mockito.mock;

class TestBusTests {

	// Without polling, only the store's own hints can bring a gap to the listeners.
	private final TestInstance instance = TestInstance.builder()
		.with("fastbus.store=memory", "fastbus.memory.max-size=100KB", "fastbus.memory.await-timeout=30s",
				"fastbus.poll-interval=1h")
		.withClasses(Shop.class, Archive.class)
		.start();

	private final TestBus bus = this.instance.bean(TestBus.class);

	private final Broadcaster broadcaster = this.instance.broadcaster();

	private final Shop shop = this.instance.bean(Shop.class);

	private final Archive archive = this.instance.bean(Archive.class);

	@AfterEach
	void stop() {
		this.instance.close();
	}

	@Test
	void deliveryIncludesWhatListenersBroadcastInTurn() {
		this.broadcaster.broadcast("orders.countdown", "50");

		this.bus.awaitDelivery();

		assertThat(this.shop.seen).hasSize(51).endsWith("0");
		assertThat(this.archive.seen).isEqualTo(this.shop.seen);
	}

	@Test
	void listenersCanBeTestedWhileTheBroadcasterIsAMock() {
		try (TestInstance mocked = TestInstance.builder()
			.with("fastbus.store=memory")
			.withClasses(Shop.class)
			.withBean("broadcaster", Broadcaster.class, mock(Broadcaster.class))
			.start()) {
			mocked.bean(TestBus.class).provokeExpired(3);

			assertThat(mocked.bean(Shop.class).seen).hasSize(1);
		}
	}

	@Test
	void waitThatTimesOutNamesTheListener() {
		this.broadcaster.broadcast("orders.blocking", "x");
		await().until(this.shop.gate::hasQueuedThreads);

		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> this.bus.awaitDelivery(Duration.ofMillis(50)))
			.withMessageContaining("on 'orders.*' at 0");
		this.shop.gate.release();
	}

	@Test
	void sentListsMatchingMessagesSinceTheLastReset() {
		this.broadcaster.broadcast("orders.new", "before");
		this.bus.reset();
		this.broadcaster.broadcast("stock", new Stock("pen", 3));
		this.broadcaster.broadcast("orders.new", "after");

		assertThat(texts("orders.*")).containsExactly("after");
		assertThat(this.bus.sent("stock").get(0).as(Stock.class)).isEqualTo(new Stock("pen", 3));
	}

	@Test
	void eachGapReachesPlainAndDurableListenersInOrder() {
		this.broadcaster.broadcast("orders.new", "1");
		this.bus.provokeExpired(3);
		this.bus.provokeDiscarded("orders.new");
		this.bus.provokeDiscarded("stock");
		this.broadcaster.broadcast("orders.new", "2");
		this.bus.provokeLogReset();
		this.bus.provokeLogReset();
		this.broadcaster.broadcast("orders.new", "3");
		this.bus.awaitDelivery();

		assertThat(this.shop.seen).containsExactly("1", "EXPIRED 3", "DISCARDED_BY_SENDER", "2", "LOG_RESET",
				"LOG_RESET", "3");
		assertThat(this.archive.seen).isEqualTo(this.shop.seen);
		assertThat(texts("**")).containsExactly("1", "2", "3");
	}

	@Test
	void outageShowsHowTheModesDiffer() {
		this.bus.startOutage();

		this.broadcaster.broadcast("orders.new", "retried");
		assertThatExceptionOfType(BroadcastFailedException.class)
			.isThrownBy(() -> this.broadcaster.withMode(DeliveryMode.SYNC).broadcast("orders.new", "sync"));
		assertThat(this.bus.sent("**")).isEmpty();
		assertThatExceptionOfType(FastbusException.class).isThrownBy(this.bus::awaitDelivery)
			.withMessageContaining("endOutage()");

		this.bus.endOutage();
		this.bus.awaitDelivery();

		assertThat(this.shop.seen).containsExactly("retried");
	}

	@Test
	void durableListenerCanBeMovedBackAndDeleted() {
		DurableListeners listeners = this.instance.bean(DurableListeners.class);
		this.broadcaster.broadcast("orders.new", "1");
		this.bus.awaitDelivery();
		assertThat(listeners.find("archive").orElseThrow().lag()).isZero();

		listeners.move("archive", StartPosition.earliest());

		await().atMost(TestInstance.TIMEOUT).until(() -> this.archive.seen.equals(List.of("1", "1")));
		assertThat(listeners.delete("archive")).isTrue();
		assertThat(listeners.list()).isEmpty();
	}

	@Test
	void storeIsBoundedAndSentSaysSoInsteadOfListingPart() {
		for (int i = 0; i < 3; i++) {
			this.broadcaster.withMode(DeliveryMode.SYNC).broadcast("big", new byte[40_000]);
		}

		assertThat(this.instance.bean(BroadcastHistory.class).range().firstSequence()).isEqualTo(2);
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> this.bus.sent("**"))
			.withMessageContaining("fastbus.memory.max-size");
		this.bus.reset();
		assertThat(this.bus.sent("**")).isEmpty();
	}

	private List<String> texts(String pattern) {
		return this.bus.sent(pattern).stream().map(ReceivedMessage::text).toList();
	}

	private static String describe(Gap gap) {
		return gap.reason() + (gap.missed().isPresent() ? " " + gap.missed().getAsLong() : "");
	}

	record Stock(String item, int count) {
	}

	static class Shop {

		final List<String> seen = new CopyOnWriteArrayList<>();

		final Semaphore gate = new Semaphore(0);

		private final Broadcaster broadcaster;

		Shop(Broadcaster broadcaster) {
			this.broadcaster = broadcaster;
		}

		@BroadcastListener("orders.*")
		void on(ReceivedMessage message) throws InterruptedException {
			this.seen.add(message.text());
			if (message.channel().equals("orders.blocking")) {
				this.gate.acquire();
			}
			if (message.channel().equals("orders.countdown") && !message.text().equals("0")) {
				this.broadcaster.broadcast("orders.countdown", String.valueOf(Integer.parseInt(message.text()) - 1));
			}
		}

		@BroadcastListener("orders.*")
		void on(Gap gap) {
			this.seen.add(describe(gap));
		}

	}

	static class Archive {

		final List<String> seen = new CopyOnWriteArrayList<>();

		@BroadcastListener(value = "orders.**", durable = "archive")
		void on(String text) {
			this.seen.add(text);
		}

		@BroadcastListener(value = "orders.**", durable = "archive")
		void on(Gap gap) {
			this.seen.add(describe(gap));
		}

	}

}
