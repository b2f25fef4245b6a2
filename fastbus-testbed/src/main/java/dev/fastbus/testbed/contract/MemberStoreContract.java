package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.time.Instant;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberStore.Entry;
import dev.fastbus.store.MemberStore.Lapsed;
import dev.fastbus.store.MemberStore.Profile;
import dev.fastbus.store.MemberStore.Renewal;
import dev.fastbus.store.MemberStore.Report;
import dev.fastbus.store.MemberStore.Will;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * The instances that run on a bus.
 */
abstract class MemberStoreContract extends PartContract {

	private static final Duration LONG = Duration.ofHours(1);

	private final Profile one = profile();

	private final Profile other = profile();

	@Test
	void memberIsListedAsItReportedUntilItIsRemovedAndTakesNoSequence() {
		assertThat(members().list(soon()).members()).isEmpty();
		Position first = send("a");
		Position head = send("a", "a");

		Renewal renewal = members().renew(new Report(this.one, LONG, first, null), soon());
		assertThat(renew(this.other, LONG, null).members()).isEqualTo(2);

		assertThat(renewal.lag()).isEqualTo(2);
		assertThat(members().list(soon()).members()).contains(new Entry(this.one, renewal.now().plus(LONG), first, 2));
		members().remove(this.one.id(), null, soon());
		assertThat(members().list(soon()).members()).singleElement()
			.returns(head, Entry::handled)
			.returns(0L, Entry::lag);
		assertThat(store().log().range(soon()).head()).isEqualTo(head);
	}

	@Test
	void lapsedMemberIsReportedUntilItIsRemovedOrRenews() {
		Instant lapsedAt = renew(this.other, Duration.ZERO, new Will(".w", Duration.ZERO, null)).now();

		Renewal renewal = renew(this.one, LONG, null);
		assertThat(renewal.lapsed()).containsExactly(new Lapsed(this.other.id(), lapsedAt, ".w"));
		assertThat(renewal.members()).isEqualTo(1);
		assertThat(members().list(soon()).members()).extracting(Entry::profile).containsExactly(this.one);

		Instant renewedAt = renew(this.other, LONG, null).now();
		members().remove(this.other.id(), lapsedAt, soon());
		assertThat(members().list(soon()).members()).hasSize(2);
		members().remove(this.other.id(), renewedAt, soon());
		assertThat(members().list(soon()).members()).hasSize(1);
	}

	@Test
	void onlyOthersWithTheSameWillAreOverdue() {
		Will sent = new Will(".w", Duration.ZERO, null);
		Instant now = renew(this.other, LONG, new Will(".w", LONG.dividedBy(2), null)).now();
		assertThat(renew(this.one, LONG, sent).overdue()).isZero();

		assertThat(renew(this.other, LONG, new Will(".w", LONG.multipliedBy(3), now)).overdue()).isZero();
		assertThat(renew(this.one, LONG, sent).overdue().toHours()).isEqualTo(2);
		assertThat(renew(this.one, LONG, new Will(".x", Duration.ZERO, null)).overdue()).isZero();
		assertThat(renew(this.one, LONG, null).overdue()).isZero();

		renew(this.other, LONG, new Will(".w", Duration.ZERO, now.minus(LONG.multipliedBy(5))));
		assertThat(renew(this.one, LONG, sent).overdue().toHours()).isEqualTo(4);
	}

	private Renewal renew(Profile profile, Duration lease, @Nullable Will will) {
		return members().renew(new Report(profile, lease, null, will), soon());
	}

	private MemberStore members() {
		return store().members();
	}

	private static Profile profile() {
		return new Profile(UUID.randomUUID(), "магазин\0'", "1.0", "host", Instant.ofEpochMilli(1_234_567));
	}

}
