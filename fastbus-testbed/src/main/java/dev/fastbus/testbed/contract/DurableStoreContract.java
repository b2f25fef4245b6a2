package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.util.Objects;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Lease;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * The positions and leases of durable listeners.
 */
abstract class DurableStoreContract extends PartContract {

	private static final Duration HOUR = Duration.ofHours(1);

	private static final Position START = Position.of(1, 11);

	private static final Position NEXT = Position.of(2, 22);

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
		assertThat(acquire(lease(HOUR))).isFalse();
	}

	@Test
	void oneOfManyRacersGetsTheLease() throws Exception {
		assertThat(race(4, (i) -> acquire(lease(HOUR)))).containsOnlyOnce(true);
		assertThat(mailer().owned()).isTrue();
	}

	@Test
	void positionAdvancesOnlyForTheOwnerAndFromWhereItIs() {
		Lease owner = lease(HOUR);
		acquire(owner);

		assertThat(this.durable.advance(new Advance(lease(HOUR), START, NEXT), soon())).isFalse();
		assertThat(this.durable.advance(new Advance(owner, START, NEXT), soon())).isTrue();
		assertThat(this.durable.advance(new Advance(owner, START, Position.of(3, 33)), soon())).isFalse();
		assertThat(mailer().position()).isEqualTo(NEXT);
	}

	@Test
	void leaseThatRanOutGoesToAnotherAndFencesItsOwner() {
		Lease frozen = lease(Duration.ofMillis(1));
		assertThat(acquire(frozen)).isTrue();

		await().until(() -> acquire(lease(HOUR)));

		assertThat(this.durable.renew(frozen, null, soon())).isFalse();
		assertThat(this.durable.advance(new Advance(frozen, START, NEXT), soon())).isFalse();
	}

	@Test
	void failureStaysUntilTheNextOwner() {
		Lease owner = lease(HOUR);
		acquire(owner);

		assertThat(this.durable.renew(new Lease("mailer", owner.token(), Duration.ZERO), "no route", soon())).isTrue();
		assertThat(mailer()).extracting(Entry::owned, Entry::failure).containsExactly(false, "no route");
		assertThat(acquire(lease(HOUR))).isTrue();
		assertThat(mailer().failure()).isNull();
	}

	@Test
	void moveFreesTheLeaseAndFencesItsOwner() {
		Lease owner = lease(HOUR);
		acquire(owner);

		assertThat(this.durable.move("mailer", NEXT, soon())).isTrue();

		assertThat(mailer()).extracting(Entry::position, Entry::owned).containsExactly(NEXT, false);
		assertThat(this.durable.advance(new Advance(owner, NEXT, START), soon())).isFalse();
	}

	private boolean acquire(Lease lease) {
		Entry entry = this.durable.acquire(lease, "orders.*", soon());
		return entry != null && entry.token().equals(lease.token());
	}

	private Entry mailer() {
		return Objects.requireNonNull(this.durable.find("mailer", soon()));
	}

	private static Lease lease(Duration duration) {
		return new Lease("mailer", UUID.randomUUID(), duration);
	}

}
