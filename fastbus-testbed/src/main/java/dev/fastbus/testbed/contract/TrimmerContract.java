package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

import dev.fastbus.BusSetting;
import dev.fastbus.Position;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.store.StoredLimits;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Trimming, and the limits that are stored with the bus.
 */
abstract class TrimmerContract extends PartContract {

	private static final Duration HOUR = Duration.ofHours(1);

	@Test
	void trimmingRemovesWholeBatchesBeyondAnyLimit() {
		Position first = send("a", "b");
		send("c", "d");
		send("e");
		Position head = send("f");
		List<StoredBatch> all = batches(store().log());
		assertThat(trim(new Limits(HOUR, Long.MAX_VALUE, 1))).isZero();
		assertThat(trim(Limits.through(3))).isEqualTo(2);
		assertThat(store().log().range(soon()).floor()).isEqualTo(first);
		assertThat(trim(new Limits(HOUR, all.get(2).size() + all.get(3).size(), 0))).isEqualTo(2);
		assertThat(texts(store().log())).containsExactly("e", "f");
		await().until(() -> {
			trim(new Limits(Duration.ofMillis(1), Long.MAX_VALUE, 0));
			return store().log().range(soon()).equals(new LogRange(head, head));
		});
		assertThat(send("g").sequence()).as("an empty log knows its head").isEqualTo(7);
	}

	@Test
	void ageSparesWhatFollowsASequenceAndSizeDoesNot() {
		send("a");
		send("b", "c");
		send("d");
		Duration instant = Duration.ofMillis(1);
		Instant last = batches(store().log()).get(2).timestamp();
		await().until(() -> store().trimmer().now(soon()).isAfter(last.plusMillis(10)));

		assertThat(trim(new Limits(instant, Long.MAX_VALUE, 0, 0))).isZero();
		trim(new Limits(instant, Long.MAX_VALUE, 0, 2));
		assertThat(texts(store().log())).endsWith("b", "c", "d");

		trim(new Limits(instant, 1, 0, 2));
		assertThat(texts(store().log())).isEmpty();
	}

	@Test
	void eachLimitIsStoredByItselfAndTheLastWins() {
		StoredLimits both = new StoredLimits(HOUR, 7L, null);
		StoredLimits none = new StoredLimits(BusSetting.ANY_AGE, BusSetting.ANY_SIZE, true);

		assertThat(storeLimits(new StoredLimits(HOUR, null, null))).isEqualTo(StoredLimits.UNSET);
		assertThat(storeLimits(new StoredLimits(null, 7L, null))).isEqualTo(new StoredLimits(HOUR, null, null));
		assertThat(storeLimits(StoredLimits.UNSET)).isEqualTo(both);
		assertThat(storeLimits(none)).isEqualTo(both);
		assertThat(store().trimmer().storedLimits(soon())).isEqualTo(none);
	}

	@Test
	void racingChangesEachSeeTheOneBefore() throws Exception {
		assertThat(race(4, (i) -> storeLimits(new StoredLimits(null, i + 1L, null)))).doesNotHaveDuplicates()
			.contains(StoredLimits.UNSET);
	}

	@Test
	void trimGoesByWhatItIsGivenAndNotByWhatIsStored() {
		send("a");
		storeLimits(new StoredLimits(null, 1L, null));
		assertThat(trim(new Limits(null, Long.MAX_VALUE, 0))).isZero();

		storeLimits(new StoredLimits(null, BusSetting.ANY_SIZE, null));
		assertThat(trim(new Limits(null, 1, 0))).isOne();
	}

	@Test
	void upkeepChangesNothingThatIsRetained() {
		send("a");
		Instant storedAt = batches(store().log()).get(0).timestamp();
		LogTrimmer trimmer = store().trimmer();

		assertThat(trimmer.purge(soon())).isFalse();
		assertThat(trimmer.redate(soon())).isFalse();
		trimmer.reclaim(soon());

		assertThat(trimmer.now(soon())).isBetween(storedAt.minusSeconds(1), storedAt.plus(HOUR));
		assertThat(batches(store().log())).extracting(StoredBatch::timestamp).containsExactly(storedAt);
	}

	private StoredLimits storeLimits(StoredLimits limits) {
		return store().trimmer().storeLimits(limits, soon());
	}

}
