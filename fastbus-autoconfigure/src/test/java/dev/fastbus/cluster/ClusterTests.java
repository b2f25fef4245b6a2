package dev.fastbus.cluster;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.Cluster;
import dev.fastbus.FastbusException;
import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Inbox;
import dev.fastbus.receive.Instances;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbed.FaultProxy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;

class ClusterTests {

	private static final Duration BRIEFLY = Duration.ofMillis(200);

	@RegisterExtension
	private final Instances instances = new Instances();

	@Test
	void runningInstancesAreMembersAndOneThatStopsLeavesAtOnce() {
		Cluster first = cluster(
				this.instances.start("spring.application.name= shop ", "spring.application.version=1.2"));
		TestInstance second = this.instances.start();
		Member before = cluster(second).self();

		assertThat(first.members()).containsExactly(first.self(), before)
			.extracting(Member::application, Member::version)
			.containsExactly(tuple("shop", "1.2"), tuple("application", "unknown"));

		second.context().stop();
		assertThat(first.members()).containsExactly(first.self());
		second.context().start();
		assertThat(first.members()).containsExactly(first.self(), cluster(second).self()).doesNotContain(before);
		assertThat(first.mark(TIMEOUT).sequence()).isZero();
	}

	@Test
	void silentMemberIsNamedThenLapsesAndComesBack() {
		FaultProxy proxy = this.instances.closing(FaultProxy.start(this.instances.port()));
		TestInstance asker = this.instances.start("fastbus.cluster.lease=2s");
		TestInstance frozen = this.instances.start(proxy.port(),
				(builder) -> builder.with("fastbus.cluster.lease=2s", "fastbus.write-timeout=500ms"));
		Cluster cluster = cluster(asker);
		Member member = cluster(frozen).self();

		proxy.silence();
		Position position = Instances.send(asker, "a", "1");

		assertThat(cluster.awaitHandledEverywhere(position, Duration.ofMillis(2500))).containsExactly(member);
		assertThat(cluster.members()).containsExactly(cluster.self());
		assertThat(cluster.awaitHandledEverywhere(position, TIMEOUT)).isEmpty();
		eventually().until(() -> this.instances.database().queryLong("SELECT count(*) FROM fastbus_log.member") == 1);
		assertThat(frozen.registry().get("fastbus.cluster.members").gauge().value()).isZero();
		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> cluster(frozen).awaitHandledEverywhere(position, BRIEFLY))
			.withMessageContaining("Could not read the members");

		proxy.restore();
		eventually().until(() -> cluster.members().contains(member));
	}

	@Test
	void everywhereIsEmptyOnlyOnceTheSlowestListenerHasReturned() {
		// With leases this long, only the question can prompt an answer.
		TestInstance asker = this.instances.start("fastbus.cluster.lease=1h");
		TestInstance slow = this.instances.start("fastbus.cluster.lease=1h");
		Inbox inbox = new Inbox().blockingOn("1");
		slow.receiver().subscribe("a", StartPosition.earliest(), inbox);
		slow.receiver().subscribe("b", StartPosition.earliest(), new Inbox());
		asker.broadcaster().broadcast("a", "1");
		Position mark = cluster(asker).mark(TIMEOUT);

		eventually().untilAsserted(() -> assertThat(cluster(asker).awaitHandledEverywhere(mark, BRIEFLY))
			.containsExactly(cluster(slow).self())
			.allMatch((member) -> member.lag() > 0));
		assertThat(cluster(slow).awaitHandledHere(mark, BRIEFLY)).isFalse();

		inbox.release();
		assertThat(cluster(asker).awaitHandledEverywhere(mark, TIMEOUT)).isEmpty();
		assertThat(cluster(slow).awaitHandledHere(mark, Duration.ZERO)).isTrue();
	}

	@Test
	void memberThatStopsCleanlyIsNotWaitedFor() throws Exception {
		TestInstance asker = this.instances.start();
		TestInstance leaving = this.instances.start();
		leaving.receiver().subscribe("a", StartPosition.earliest(), new Inbox());
		leaving.bus().stopReceiving();
		Position position = Instances.send(asker, "a", "1");
		CompletableFuture<List<Member>> answer = CompletableFuture
			.supplyAsync(() -> cluster(asker).awaitHandledEverywhere(position, TIMEOUT));
		eventually().until(() -> asker.bus().history().range().head().sequence() > position.sequence());

		leaving.context().stop();

		assertThat(answer.get()).isEmpty();
	}

	@Test
	void hereReturnsPartWayThroughABatchAndIgnoresDurableListeners() {
		TestInstance instance = memory();
		Inbox plain = new Inbox().blockingOn("2");
		Inbox durable = new Inbox().blockingOn("1");
		instance.receiver().subscribe("a", StartPosition.earliest(), plain);
		instance.bus().durableListeners().subscribe("d", "a", StartPosition.earliest(), durable);
		Position first = Instances.sendAll(instance, "a", List.of("1", "2"));

		assertThat(cluster(instance).awaitHandledHere(first, TIMEOUT)).isTrue();
		assertThat(cluster(instance).awaitHandledHere(cluster(instance).mark(TIMEOUT), BRIEFLY)).isFalse();
		plain.release();
		durable.release();
	}

	@Test
	void positionFromBeforeAResetCountsAsPassedOnceTheGapIs() {
		TestInstance instance = memory();
		Inbox inbox = new Inbox();
		instance.receiver().subscribe("a", StartPosition.earliest(), inbox);
		Position old = Instances.send(instance, "a", "1", "2");

		instance.bean(TestBus.class).provokeLogReset();

		assertThat(cluster(instance).awaitHandledHere(old, TIMEOUT)).isTrue();
		assertThat(cluster(instance).awaitHandledEverywhere(old, TIMEOUT)).isEmpty();
	}

	@Test
	void listenerCannotWaitForListeners() {
		TestInstance instance = memory();
		Inbox inbox = new Inbox() {
			@Override
			public void onMessage(ReceivedMessage message) {
				add(catchThrowable(() -> cluster(instance).awaitHandledHere(message.position(), TIMEOUT)).getMessage());
				add(catchThrowable(() -> cluster(instance).awaitHandledEverywhere(message.position(), TIMEOUT))
					.getMessage());
			}
		};
		instance.receiver().subscribe("a", StartPosition.earliest(), inbox);

		Instances.send(instance, "a", "1");

		eventually().until(() -> inbox.entries().size() == 2);
		assertThat(inbox.entries()).allMatch((error) -> error.startsWith("A listener cannot wait"));
	}

	@Test
	void markRefusesWhatIsNotStoredYet() {
		TestInstance instance = this.instances.start();
		instance.bean(TransactionTemplate.class).executeWithoutResult((status) -> {
			assertThat(cluster(instance).mark(TIMEOUT).sequence()).isZero();
			instance.broadcaster().broadcast("a", "1");
			assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> cluster(instance).mark(TIMEOUT))
				.withMessageContaining("after the transaction");
		});
		assertThat(cluster(instance).mark(TIMEOUT).sequence()).isEqualTo(1);

		TestInstance memory = memory();
		memory.bean(TestBus.class).startOutage();
		memory.broadcaster().broadcast("a", "1");
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> cluster(memory).mark(BRIEFLY))
			.withMessageContaining("still on its way");
		memory.bean(TestBus.class).endOutage();
	}

	private TestInstance memory() {
		return this.instances.closing(TestInstance.builder().with("fastbus.store=memory").start());
	}

	private static Cluster cluster(TestInstance instance) {
		return instance.bean(Cluster.class);
	}

}
