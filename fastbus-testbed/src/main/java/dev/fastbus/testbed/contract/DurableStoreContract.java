package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DeadLetterStore.Added;
import dev.fastbus.store.DeadLetterStore.Cause;
import dev.fastbus.store.DeadLetterStore.Copy;
import dev.fastbus.store.DeadLetterStore.Summary;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Membership;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.DurableStore.RetryRequest;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * The partitions, leases and dead letters of durable listeners.
 */
abstract class DurableStoreContract extends PartContract {

	private static final Duration HOUR = Duration.ofHours(1);

	private static final Position START = Position.of(1, 11);

	private static final Position NEXT = Position.of(2, 22);

	private static final Copy COPY = new Copy(
			new LogMessage("orders.placed", new byte[] { 0, -1 }, Map.of("fastbus-key", "k"), LogMessage.NEVER, 42),
			Instant.parse("2026-01-31T08:00:00Z"), 3, new Cause("Boom", "Boom: \0 \u00e9 '); --"));

	private DurableStore durable;

	@BeforeEach
	void createListener() {
		this.durable = store().durable();
		this.durable.create("mailer", "orders.*", START, soon());
	}

	@Test
	void listenerIsCreatedOnceListedByNameAndDeleted() {
		this.durable.create("mailer", "other", NEXT, soon());
		this.durable.create("audit", "**", NEXT, soon());

		assertThat(mailer()).extracting(Entry::pattern, Entry::position, Entry::owned)
			.containsExactly("orders.*", START, false);
		assertThat(this.durable.list(soon())).extracting(Entry::name).containsExactly("audit", "mailer");
		assertThat(this.durable.delete("mailer", soon())).isTrue();
		assertThat(this.durable.delete("mailer", soon())).isFalse();
		assertThat(this.durable.find("mailer", soon())).isNull();
		assertThat(this.durable.move("mailer", NEXT, soon())).isFalse();
		assertThat(this.durable.setPaused("mailer", true, soon())).isFalse();
		assertThat(claimant(HOUR).acquire()).isFalse();
	}

	@Test
	void oneOfManyRacersGetsTheLease() throws Exception {
		assertThat(race(4, (i) -> claimant(HOUR).acquire())).containsOnlyOnce(true);
		assertThat(mailer().owned()).isTrue();
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void positionAdvancesOnlyForTheOwnerAndFromWhereItIs(int partitions) {
		Claimant owner = owner(partitions, HOUR);

		assertThat(claimant(HOUR).advance(0, START, NEXT)).isFalse();
		assertThat(owner.advance(0, START, NEXT)).isTrue();
		assertThat(owner.advance(0, START, Position.of(3, 33))).isFalse();

		assertThat(first().position()).isEqualTo(NEXT);
		assertThat(mailer().position()).isEqualTo((partitions == 1) ? NEXT : START);
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void leaseThatRanOutGoesToAnotherAndFencesItsOwner(int partitions) {
		Claimant frozen = owner(partitions, Duration.ofMillis(1));
		Claimant successor = claimant(HOUR);

		await().until(successor::acquire);

		assertThat(frozen.renew().get(0).partitions()).extracting(Partition::owner).containsOnly(successor.id());
		assertThat(frozen.advance(0, START, NEXT)).isFalse();
		assertThat(first().crashes()).isOne();
		successor.advance(0, START, NEXT);
		assertThat(first().crashes()).as("at the next position").isZero();
	}

	@Test
	void ownerThatVanishesWithNothingToHandleHasNotCrashedOnIt() {
		owner(1, Duration.ofMillis(1));
		await().until(() -> !mailer().owned());
		Claimant successor = claimant(HOUR);
		successor.renew();

		assertThat(successor.claim(mailer().partitions(), START.sequence())).extracting(Partition::crashes)
			.containsExactly(0);
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void failureStaysUntilAnOwnerPassesIt(int partitions) {
		Obstacle obstacle = new Obstacle(NEXT, new Gap(Gap.Reason.EXPIRED, OptionalLong.of(1), NEXT), "no route");
		owner(partitions, HOUR).releaseBefore(0, START, obstacle);
		assertThat(first()).extracting(Partition::owned, Partition::obstacle).containsExactly(false, obstacle);

		Claimant next = claimant(HOUR);
		assertThat(next.acquire()).isTrue();
		assertThat(first()).extracting(Partition::crashes, Partition::failure).containsExactly(0, "no route");
		next.advance(0, START, NEXT);

		assertThat(mailer().failure()).isEmpty();
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void obstacleIsForgottenIfTheOwnersLastSaveWasLost(int partitions) {
		Position later = Position.of(9, 9);
		Obstacle notice = new Obstacle(later, new Gap(Gap.Reason.DISCARDED_BY_SENDER, OptionalLong.empty(), later),
				null);

		// The owner was told that it had saved NEXT, by a primary that has since failed.
		owner(partitions, HOUR).releaseBefore(0, NEXT, notice);

		assertThat(first()).extracting(Partition::owned, Partition::position, Partition::obstacle)
			.containsExactly(false, START, null);
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void moveFreesTheLeaseAndFencesItsOwner(int partitions) {
		Claimant owner = owner(partitions, HOUR);

		assertThat(this.durable.move("mailer", NEXT, soon())).isTrue();

		assertThat(mailer()).extracting(Entry::position, Entry::owned).containsExactly(NEXT, false);
		assertThat(owner.advance(0, NEXT, START)).isFalse();
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void restartClearsAFailureAndSkipsOnlyTheEntryNamed(int partitions) {
		Claimant owner = owner(partitions, HOUR);
		owner.releaseBefore(0, START, new Obstacle(NEXT, null, "no route"));

		assertThat(this.durable.restart("mailer", 3L, soon())).isZero();
		assertThat(this.durable.restart("mailer", null, soon())).isOne();
		assertThat(first()).extracting(Partition::position, Partition::failure).containsExactly(START, null);

		owner.acquire();
		owner.releaseBefore(0, START, new Obstacle(NEXT, null, "no route"));
		assertThat(this.durable.restart("mailer", 2L, soon())).isOne();
		assertThat(this.durable.restart("mailer", 2L, soon())).isZero();
		assertThat(first().position()).isEqualTo(NEXT);
	}

	@Test
	void restartForgivesTheCrashesOfPartitionsThatWereHeldWithTheStoppedOne() {
		owner(2, Duration.ofMillis(1));
		await().until(() -> !mailer().owned());
		Claimant successor = claimant(HOUR);
		successor.acquire();
		successor.releaseBefore(0, START, new Obstacle(NEXT, null, "crashed"));
		successor.release(1);

		this.durable.restart("mailer", null, soon());

		assertThat(mailer().partitions()).extracting(Partition::crashes).containsExactly(0, 0);
	}

	@Test
	void partitionsChangeOnlyWhenAllStandFreeAtOnePosition() {
		Claimant owner = owner(2, HOUR);
		this.durable.declare("mailer", 3, soon());
		assertThat(this.durable.repartition("mailer", soon())).as("owned").isFalse();
		owner.advance(0, START, NEXT);
		owner.release(0);
		owner.release(1);
		assertThat(this.durable.repartition("mailer", soon())).as("apart").isFalse();
		List<Partition> old = mailer().partitions();
		owner.claim(old.subList(1, 2), 2);
		owner.advance(1, START, NEXT);
		owner.release(1);

		assertThat(this.durable.repartition("mailer", soon())).isTrue();

		assertThat(mailer().partitions()).extracting(Partition::position).containsExactly(NEXT, NEXT, NEXT);
		assertThat(owner.claim(old, 2)).as("a claim on the old partitions").isEmpty();
		this.durable.declare("mailer", 1, soon());
		assertThat(this.durable.repartition("mailer", soon())).isTrue();
		assertThat(mailer().partitions()).extracting(Partition::position).containsExactly(NEXT);
	}

	@Test
	void pausedListenerIsGivenToNobody() {
		this.durable.setPaused("mailer", true, soon());
		assertThat(claimant(HOUR).acquire()).isFalse();

		this.durable.setPaused("mailer", false, soon());
		assertThat(claimant(HOUR).acquire()).isTrue();
	}

	@Test
	void membersAreThoseWhoseLeaseRuns() {
		Claimant staying = claimant(HOUR);
		Claimant leaving = claimant(HOUR);
		List.of(staying, leaving, claimant(Duration.ofMillis(1))).forEach(Claimant::renew);

		this.durable.leave("mailer", leaving.id(), soon());

		await().untilAsserted(
				() -> assertThat(mailer().members()).extracting(Membership::id).containsExactly(staying.id()));
	}

	@Test
	void backlogIsWhatFollowsThePosition() {
		Position first = send("a");
		send("b", "c");
		this.durable.move("mailer", first, soon());
		long size = LogFixtures.batches(store().log()).get(1).size();

		assertThat(this.durable.backlogs(soon())).singleElement()
			.extracting(Backlog::listener, Backlog::sequence, Backlog::entries, Backlog::bytes, Backlog::overtaken)
			.containsExactly("mailer", 1L, 2L, size, false);
		await().until(() -> this.durable.backlogs(soon()).get(0).age().toMillis() > 0);

		trim(LogTrimmer.Limits.through(3));
		assertThat(this.durable.backlogs(soon())).containsExactly(new Backlog("mailer", 1, 2, 0, Duration.ZERO, true));
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 3 })
	void deadLetterIsKeptAndPassedTogetherOrNeither(int partitions) {
		Claimant owner = owner(partitions, HOUR);

		assertThat(setAside(claimant(HOUR), START, NEXT)).isEqualTo(Added.FENCED);
		assertThat(mailer().deadLetters()).isZero();
		assertThat(setAside(owner, START, NEXT)).isEqualTo(Added.KEPT);
		assertThat(setAside(owner, NEXT, Position.of(3, 33))).isEqualTo(Added.FULL);

		assertThat(first().position()).isEqualTo(NEXT);
		assertThat(mailer().deadLetters()).isOne();
		Copy copy = Objects.requireNonNull(this.durable.deadLetters().find("mailer", NEXT, soon())).copy();
		assertThat(copy).usingRecursiveComparison().isEqualTo(COPY);
	}

	@Test
	void deadLetterIsRetriedOnRequestAndGoesWithItsListener() {
		setAside(owner(1, HOUR), START, NEXT);
		DeadLetterStore letters = this.durable.deadLetters();

		assertThat(letters.requestRetry("mailer", 1, soon())).isFalse();
		assertThat(letters.requestRetry("mailer", 2, soon())).isTrue();
		assertThat(letters.requestRetry("mailer", 2, soon())).isTrue();
		assertThat(mailer().retries()).containsExactly(new RetryRequest(NEXT, 7));
		letters.retryFailed("mailer", NEXT, new Cause("Other", "again"), soon());
		letters.retryFailed("mailer", NEXT, new Cause("Repeated", "after a lost reply"), soon());
		assertThat(letters.list("mailer", 10, soon())).singleElement()
			.extracting(Summary::attempts, Summary::errorType, Summary::retrying)
			.containsExactly(4, "Other", false);

		this.durable.delete("mailer", soon());
		this.durable.create("mailer", "orders.*", START, soon());
		assertThat(letters.discard("mailer", 2, soon())).isFalse();
	}

	private Added setAside(Claimant owner, Position from, Position to) {
		return this.durable.deadLetters().add(new Advance(owner.lease(), 0, from, to), COPY, 7, 1, soon());
	}

	private Claimant owner(int partitions, Duration lease) {
		this.durable.declare("mailer", partitions, soon());
		this.durable.repartition("mailer", soon());
		Claimant owner = claimant(lease);
		assertThat(owner.acquire()).isTrue();
		assertThat(mailer().partitions()).hasSize(partitions);
		return owner;
	}

	private Claimant claimant(Duration lease) {
		return new Claimant(this.durable, "mailer", lease);
	}

	private Partition first() {
		return mailer().partitions().get(0);
	}

	private Entry mailer() {
		return Objects.requireNonNull(this.durable.find("mailer", soon()));
	}

}
