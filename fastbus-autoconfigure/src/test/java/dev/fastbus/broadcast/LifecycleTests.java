package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import jakarta.annotation.PostConstruct;
import jakarta.annotation.PreDestroy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

class LifecycleTests extends BroadcastTestCase {

	private final Set<Thread> threadsBefore = Thread.getAllStackTraces().keySet();

	@Test
	void shutdownDrainsTheQueuesAndLeavesNoThreadOrConnection() {
		Broadcaster broadcaster = start("fastbus.batch.linger=9s");
		for (int i = 0; i < 1000; i++) {
			broadcaster.broadcast("orders", "m").outcome();
			broadcaster.withMode(DeliveryMode.REPORT_AND_DISCARD).broadcast("orders", "m");
		}
		this.instance.close();
		assertThat(stored()).hasSize(2000);
		assertNothingRemains();
	}

	@Test
	void shutdownRightAfterTheLastMessageNeedsNoTimeout() {
		Broadcaster broadcaster = start("fastbus.shutdown-timeout=1h");
		Outboxes outboxes = this.instance.bus().outboxes();
		for (int round = 0; round < 200; round++) {
			Receipt receipt = broadcaster.broadcast("orders", "m");
			outboxes.stop();
			assertThat(receipt.await(Duration.ZERO)).isInstanceOf(Outcome.Stored.class);
			outboxes.start();
		}
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void shutdownAgainstADeadDatabaseEndsAndReportsEverythingLeft(boolean silent) {
		// Only the shutdown's own deadline can end this within the test's timeout.
		Broadcaster broadcaster = start("fastbus.shutdown-timeout=500ms", "fastbus.write-timeout=1h",
				"fastbus.retry.timeout=1h", "fastbus.retry.max-attempts=1000000", "fastbus.batch.max-messages=10");
		outcomeOf(broadcaster, "warm");
		if (silent) {
			this.proxy.silence();
		}
		else {
			this.proxy.refuse();
		}
		List<Receipt> receipts = IntStream.range(0, 100)
			.mapToObj((i) -> broadcaster.broadcast("orders", "m" + i))
			.toList();
		this.instance.context().close();
		assertThat(payloads(this.instance.failures()))
			.isEqualTo(IntStream.range(0, 100).mapToObj((i) -> "m" + i).toList());
		assertThat(receipts.subList(10, 100))
			.allMatch((receipt) -> receipt.await(Duration.ZERO).equals(discarded(DiscardReason.SHUTDOWN)));
		this.proxy.cutAll();
		assertNothingRemains();
	}

	@Test
	void stoppedContextRejectsAndWorksAgainAfterStart() {
		Broadcaster broadcaster = start();
		broadcaster.broadcast("orders", "before");
		this.instance.context().stop();
		assertThatExceptionOfType(BroadcastRejectedException.class)
			.isThrownBy(() -> broadcaster.broadcast("orders", "during"));
		this.instance.context().start();
		assertThat(outcomeOf(broadcaster, "after")).isInstanceOf(Outcome.Stored.class);
		assertThat(stored()).containsExactly("before", "after");
	}

	@Test
	void beansMayBroadcastFromInitializationUntilDestruction() {
		Broadcaster broadcaster = start(builder().withClasses(Announcer.class));
		this.instance.close();
		assertThat(stored()).containsExactly("post construct", "closed event", "last scheduled task", "pre destroy");
		BroadcastRejectedException afterwards = catchThrowableOfType(BroadcastRejectedException.class,
				() -> broadcaster.broadcast("life", "closed"));
		assertThat(afterwards.reason()).isEqualTo(BroadcastRejectedException.Reason.STOPPED);
		assertThat(afterwards).hasMessageContaining("@PreDestroy");
	}

	@Test
	void everyStartOfTheLifecycleTakesNewWriterIds() {
		Broadcaster broadcaster = start();
		refusePayloadsWith("poison");
		SmartLifecycle lifecycle = this.instance.context().getBean("fastbusSendingLifecycle", SmartLifecycle.class);
		storeAMessageAndANotice(broadcaster);
		// A checkpoint on refresh is taken while the outboxes run, and no stop precedes
		// it.
		lifecycle.start();
		storeAMessageAndANotice(broadcaster);
		lifecycle.stop();
		lifecycle.start();
		storeAMessageAndANotice(broadcaster);
		assertThat(this.database.queryLong("SELECT count(DISTINCT writer) FROM fastbus_log.batch")).isEqualTo(6);
	}

	@Test
	void tasksMayBroadcastWhileBootAwaitsTheirTermination() {
		Broadcaster broadcaster = start(
				builder("spring.threads.virtual.enabled=false", "spring.task.execution.shutdown.await-termination=true",
						"spring.task.execution.shutdown.await-termination-period=30s",
						"spring.task.scheduling.shutdown.await-termination=true",
						"spring.task.scheduling.shutdown.await-termination-period=30s")
					.withClasses(EarlyExecutors.class)
					.withAutoConfiguration(TaskExecutionAutoConfiguration.class,
							TaskSchedulingAutoConfiguration.class));
		EarlyExecutors early = this.instance.bean(EarlyExecutors.class);
		early.executor().execute(() -> {
			eventually(() -> assertThat(early.executor().getThreadPoolExecutor().isShutdown()).isTrue());
			broadcaster.broadcast("life", "task");
		});
		early.scheduler().execute(() -> {
			eventually(() -> assertThat(early.scheduler().getScheduledExecutor().isShutdown()).isTrue());
			broadcaster.broadcast("life", "scheduled task");
		});
		this.instance.close();
		assertThat(stored()).containsExactlyInAnyOrder("task", "scheduled task");
	}

	@Test
	void handlerThatUsesTheBroadcasterHearsOfTheDrainBeforeItIsDestroyed() {
		Broadcaster broadcaster = start(builder("fastbus.shutdown-timeout=200ms", "fastbus.retry.max-attempts=1000")
			.withClasses(ClosingHandler.class));
		ClosingHandler handler = this.instance.bean(ClosingHandler.class);
		this.proxy.refuse();
		broadcaster.broadcast("life", "unsent");
		this.instance.close();
		assertThat(handler.calls).containsExactly("handle", "destroy");
	}

	@Test
	void failedStartUpStillDrainsWhatWasAccepted() {
		TestInstance.Builder builder = builder("fastbus.batch.linger=9s").withClasses(FailsToStart.class);
		assertThatThrownBy(builder::start).hasRootCauseMessage("cannot start");
		assertThat(stored()).containsExactly("accepted");
		assertNothingRemains();
	}

	private static void storeAMessageAndANotice(Broadcaster broadcaster) {
		assertThat(outcomeOf(broadcaster, "poison")).isEqualTo(discarded(DiscardReason.REFUSED));
		assertThat(outcomeOf(broadcaster, "fine")).isInstanceOf(Outcome.Stored.class);
	}

	private void assertNothingRemains() {
		eventually(() -> {
			assertThat(Thread.getAllStackTraces().keySet()).filteredOn((thread) -> !this.threadsBefore.contains(thread))
				.noneMatch((thread) -> thread.getName().startsWith("fastbus-"));
			assertThat(this.proxy.openConnections()).isZero();
		});
	}

	static class Announcer implements SmartLifecycle {

		private final Broadcaster broadcaster;

		private boolean running;

		Announcer(Broadcaster broadcaster) {
			this.broadcaster = broadcaster;
		}

		@PostConstruct
		void created() {
			this.broadcaster.withMode(DeliveryMode.SYNC).broadcast("life", "post construct");
		}

		@EventListener(ContextClosedEvent.class)
		void closing() {
			this.broadcaster.broadcast("life", "closed event");
		}

		@PreDestroy
		void destroyed() {
			this.broadcaster.broadcast("life", "pre destroy");
		}

		@Override
		public int getPhase() {
			return ExecutorConfigurationSupport.DEFAULT_PHASE;
		}

		@Override
		public void start() {
			this.running = true;
		}

		@Override
		public void stop() {
			this.running = false;
			this.broadcaster.broadcast("life", "last scheduled task");
		}

		@Override
		public boolean isRunning() {
			return this.running;
		}

	}

	/**
	 * Has the executors created ahead of fastbus, and so destroyed after it by default.
	 */
	@EnableScheduling
	record EarlyExecutors(@Qualifier("applicationTaskExecutor") ThreadPoolTaskExecutor executor,
			ThreadPoolTaskScheduler scheduler) {
	}

	static class ClosingHandler implements BroadcastErrorHandler {

		final List<String> calls = new CopyOnWriteArrayList<>();

		ClosingHandler(Broadcaster broadcaster) {
		}

		@Override
		public void handle(BroadcastFailure failure) {
			this.calls.add("handle");
		}

		@PreDestroy
		void destroyed() {
			this.calls.add("destroy");
		}

	}

	static class FailsToStart {

		FailsToStart(Broadcaster broadcaster) {
			broadcaster.broadcast("life", "accepted");
			throw new IllegalStateException("cannot start");
		}

	}

}
