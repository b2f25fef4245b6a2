package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

import dev.fastbus.FastbusException;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.support.LastFailure;
import dev.fastbus.testbed.FaultProxy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.sendAll;
import static dev.fastbus.receive.Instances.stored;
import static dev.fastbus.receive.Instances.trimThrough;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

@ExtendWith(OutputCaptureExtension.class)
class SubscriptionTests {

	@RegisterExtension
	final Instances bus = new Instances();

	private final Set<Thread> threadsBefore = Thread.getAllStackTraces().keySet();

	@Test
	void sinceStartsAtATimeAndReportsWhatRetentionRemoved() {
		TestInstance instance = this.bus.start();
		List<Instant> times = new CopyOnWriteArrayList<>();
		Subscription timing = instance.receiver().subscribe("a", StartPosition.now(), new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				times.add(message.timestamp());
			}

		});
		Position second = send(instance, "a", "1", "2");
		Inbox tomorrow = new Inbox();
		Subscription early = instance.receiver()
			.subscribe("a", StartPosition.since(Instant.now().plus(Duration.ofDays(1))), tomorrow);
		send(instance, "a", "3");
		catchUp(timing);
		catchUp(early);

		assertThat(tomorrow.entries()).isEmpty();
		assertThat(read(instance, StartPosition.since(times.get(1)))).containsExactly("2", "3");
		trimThrough(instance, second);
		assertThat(read(instance, StartPosition.since(times.get(1)))).containsExactly("EXPIRED", "3");
		assertThat(read(instance, StartPosition.since(times.get(2)))).containsExactly("3");
		assertThat(read(instance, StartPosition.earliest())).containsExactly("3");
		assertThat(read(instance, StartPosition.now())).isEmpty();
	}

	@Test
	void messagePastItsTimeToLiveIsSkippedWithNoGap() {
		TestInstance instance = this.bus.start();
		stored(instance.broadcaster().broadcast(OutgoingMessage.of("a", "brief").withTimeToLive(Duration.ofHours(1))));
		send(instance, "a", "lasting");
		assertThat(read(instance, StartPosition.earliest())).containsExactly("brief", "lasting");

		instance.context().stop();
		this.bus.database().execute("UPDATE fastbus_log.batch SET created_at = created_at - interval '2 hours'");

		assertThat(read(this.bus.start(), StartPosition.earliest())).containsExactly("lasting");
	}

	@Test
	void closeFromTheHandlerEndsDeliveryWithinTheBatch() {
		TestInstance instance = this.bus.start();
		CompletableFuture<Subscription> self = new CompletableFuture<>();
		Inbox inbox = new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> self.join().awaitCaughtUp(TIMEOUT));
				self.join().close();
				super.onMessage(message);
			}

		};
		self.complete(instance.receiver().subscribe("a", StartPosition.now(), inbox));

		Position first = sendAll(instance, "a", List.of("1", "2"));

		inbox.expect("1");
		eventually().until(() -> threads("fastbus-reader").isEmpty());
		assertThat(self.join().awaitCaughtUp(TIMEOUT)).isFalse();
		instance.close();
		assertThat(inbox.entries()).containsExactly("1");
		assertThat(self.join().position()).isEqualTo(first);
	}

	@Test
	void noCallStartsAfterCloseReturns() {
		TestInstance instance = this.bus.start();
		sendAll(instance, "a", Instances.numbers(0, 5000));
		AtomicBoolean late = new AtomicBoolean();
		for (int round = 0; round < 50; round++) {
			AtomicBoolean closed = new AtomicBoolean();
			CompletableFuture<Void> started = new CompletableFuture<>();
			Subscription subscription = instance.receiver().subscribe("a", StartPosition.earliest(), new Inbox() {

				@Override
				public void onMessage(ReceivedMessage message) {
					late.compareAndSet(false, closed.get());
					started.complete(null);
				}

			});
			started.join();
			subscription.close();
			closed.set(true);
		}
		instance.close();

		assertThat(late).isFalse();
	}

	@Test
	void stopEndsEveryThreadAndStartResumesWithinTheBatch() {
		TestInstance instance = this.bus.start();
		TestInstance sender = this.bus.start();
		Inbox inbox = new Inbox().blockingOn("1");
		instance.receiver().subscribe("a", StartPosition.now(), inbox);
		sendAll(sender, "a", List.of("1", "2"));
		inbox.expect("1");

		CompletableFuture<Void> stopping = CompletableFuture.runAsync(instance.context()::stop);
		eventually().until(() -> instance.bus().subscriptions().status().reader() == ReceiveStatus.ReaderState.STOPPED);
		inbox.release();
		stopping.join();
		send(sender, "a", "3");

		assertThat(threads("fastbus-(reader|handler|replay).*")).isEmpty();
		assertThat(inbox.entries()).containsExactly("1");
		instance.context().start();
		inbox.expect("1", "2", "3");
	}

	@Test
	void stopInterruptsAHandlerThatOutlastsTheShutdownTimeout() {
		TestInstance instance = this.bus.start("fastbus.shutdown-timeout=50ms");
		Inbox inbox = new Inbox().blockingOn("1");
		instance.receiver().subscribe("a", StartPosition.now(), inbox);
		send(instance, "a", "1");
		inbox.expect("1");

		instance.context().stop();

		assertThat(threads("fastbus-handler.*")).isEmpty();
	}

	@Test
	void idleSubscriptionPassesOtherChannelsWithoutAThread() {
		TestInstance instance = this.bus.start("fastbus.receive.max-threads=1");
		Subscription quiet = instance.receiver().subscribe("quiet", StartPosition.now(), new Inbox());
		eventually().until(() -> Thread.getAllStackTraces()
			.keySet()
			.stream()
			.anyMatch((thread) -> !this.threadsBefore.contains(thread) && thread.getName().equals("fastbus-handler-1")
					&& thread.getState() == Thread.State.TIMED_WAITING));
		Inbox onlyThread = new Inbox().blockingOn("1");
		instance.receiver().subscribe("busy", StartPosition.now(), onlyThread);
		send(instance, "busy", "1");
		onlyThread.expect("1");

		Position last = send(instance, "busy", "2");

		eventually().until(() -> quiet.position().equals(last));
		onlyThread.release();
	}

	@Test
	void positionFromAnotherHistoryIsNotCaughtUpBeforeItsGapIsFound() {
		TestInstance instance = this.bus.start();
		Position head = send(instance, "a", "1");
		Subscriptions subscriptions = instance.bus().subscriptions();

		for (long sequence : List.of(head.sequence(), head.sequence() + 1)) {
			subscriptions.stop();
			Inbox inbox = new Inbox();
			StartPosition foreign = StartPosition.after(Position.of(sequence, head.batchId() + 1));
			CompletableFuture<Boolean> caughtUp = startWaitingFor(subscriptions.subscribe("a", foreign, inbox));
			assertThat(caughtUp).isNotDone();
			subscriptions.start();

			assertThat(caughtUp.join()).isTrue();
			assertThat(inbox.entries()).containsExactly("LOG_RESET", "1");
		}
	}

	@Test
	void catchingUpDoesNotWaitForLaterMessagesOfTheSamePage() {
		TestInstance instance = this.bus.start();
		Subscriptions subscriptions = instance.bus().subscriptions();
		subscriptions.stop();
		send(instance, "a", "earlier");
		Inbox inbox = new Inbox().blockingOn("later");
		CompletableFuture<Boolean> caughtUp = startWaitingFor(
				subscriptions.subscribe("a", StartPosition.earliest(), inbox));
		send(instance, "a", "later");

		subscriptions.start();

		assertThat(caughtUp).succeedsWithin(TIMEOUT.dividedBy(2)).isEqualTo(true);
		inbox.release();
	}

	@Test
	void notificationAloneWakesTheReader() {
		TestInstance sender = this.bus.start();
		TestInstance reader = this.bus.start("fastbus.poll-interval=1h");
		Inbox inbox = new Inbox();
		reader.receiver().subscribe("a", StartPosition.now(), inbox);

		send(sender, "a", Instances.numbers(0, 100).toArray(String[]::new));

		inbox.expect(Instances.numbers(0, 100));
	}

	@Test
	void outageFailsNewSubscriptionsAndIsLoggedOnceForOpenOnes(CapturedOutput output) {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance instance = this.bus.start(proxy.port(), (builder) -> builder);
		Subscriptions subscriptions = instance.bus().subscriptions();
		Subscription open = instance.receiver().subscribe("a", StartPosition.now(), new Inbox());

		proxy.refuse();
		eventually().until(() -> subscriptions.status().lastFailure() != null);
		LastFailure first = subscriptions.status().lastFailure();
		eventually().until(() -> !first.equals(subscriptions.status().lastFailure()));

		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> instance.receiver().subscribe("b", StartPosition.now(), new Inbox()))
			.withMessageStartingWith("Could not subscribe to 'b'");
		assertThat(open.awaitCaughtUp(Duration.ofMillis(50))).isFalse();
		assertThat(output.getAll()).containsOnlyOnce("Reading new messages failed");
	}

	@Test
	void statusAndMetersShowLagAndTheDecoratorSurroundsEachCall() {
		Inbox decorated = new Inbox();
		HandlerDecorator decorator = (name, message, call) -> {
			decorated.add(name + " " + message.sequence());
			call.run();
		};
		TestInstance instance = this.bus.start((builder) -> builder.withBean("d", HandlerDecorator.class, decorator));
		Inbox inbox = new Inbox().blockingOn("1");
		Subscription subscription = instance.receiver().subscribe("a.*", StartPosition.now(), inbox);
		Position start = subscription.position();

		send(instance, "a.b", "1", "2");

		eventually().until(() -> instance.registry().get("fastbus.receive.lag").gauge().value() == 2);
		assertThat(instance.bus().subscriptions().status().subscriptions())
			.containsExactly(new ReceiveStatus.SubscriptionStatus("subscription-1", "a.*", start, 2));
		inbox.release();
		catchUp(subscription);
		decorated.expect("subscription-1 1", "subscription-1 2");
		assertThat(instance.count("receive.messages")).isEqualTo(2);
		assertThat(instance.registry().get("fastbus.receive.latency").timer().count()).isEqualTo(2);
	}

	@Test
	void badArgumentsAreRefused() {
		Receiver receiver = this.bus.start().receiver();

		assertThatIllegalArgumentException()
			.isThrownBy(() -> receiver.subscribe("a.**.b", StartPosition.now(), new Inbox()))
			.withMessageContaining("** only as its last segment");
		assertThatIllegalArgumentException().isThrownBy(() -> receiver.subscribe("a", null, new Inbox()))
			.withMessageContaining("start");
		assertThatIllegalArgumentException().isThrownBy(() -> receiver.subscribe("a", StartPosition.now(), null))
			.withMessageContaining("handler");
	}

	private static List<String> read(TestInstance instance, StartPosition start) {
		Inbox inbox = new Inbox();
		try (Subscription subscription = instance.receiver().subscribe("a", start, inbox)) {
			catchUp(subscription);
		}
		return inbox.entries();
	}

	private CompletableFuture<Boolean> startWaitingFor(Subscription subscription) {
		CompletableFuture<Boolean> caughtUp = CompletableFuture.supplyAsync(() -> subscription.awaitCaughtUp(TIMEOUT),
				(task) -> new Thread(task).start());
		eventually().until(() -> caughtUp.isDone() || isAnyThreadIn("awaitPosition"));
		return caughtUp;
	}

	private boolean isAnyThreadIn(String method) {
		return Thread.getAllStackTraces()
			.entrySet()
			.stream()
			.filter((each) -> !this.threadsBefore.contains(each.getKey())
					&& each.getKey().getState() == Thread.State.TIMED_WAITING)
			.flatMap((each) -> Stream.of(each.getValue()))
			.anyMatch((frame) -> frame.getMethodName().equals(method));
	}

	private List<String> threads(String regex) {
		return Thread.getAllStackTraces()
			.keySet()
			.stream()
			.filter((thread) -> !this.threadsBefore.contains(thread) && thread.getName().matches(regex))
			.map(Thread::getName)
			.toList();
	}

}
