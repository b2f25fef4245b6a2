package dev.fastbus.bulk;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;

import dev.fastbus.Bulk;
import dev.fastbus.BulkHaltedException;
import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.Held;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

class BulkFailureTests extends BulkFixture {

	private static final Outcome REFUSED = new Outcome.Discarded(DiscardReason.REFUSED);

	@Test
	void haltLeavesTheExactPrefix() {
		Bulk bulk = start().openBulk();
		refuseChannel("bad");

		BulkResult result = catchThrowableOfType(BulkHaltedException.class, () -> {
			for (int i = 1; i <= 2_000; i++) {
				bulk.add((i == 701) ? "bad" : "rows", Integer.toString(i));
			}
			bulk.commit();
		}).result();

		assertThat(texts()).isEqualTo(numbers(1, 700));
		assertThat(List.of(result.stored(), result.allStoredThrough())).containsOnly(700L);
		assertThat(result.discarded()).isEqualTo(result.count() - 700);
		assertThat(result.losses().get(0)).extracting(BulkLoss::firstIndex, BulkLoss::lastIndex, BulkLoss::outcome)
			.containsExactly(701L, 701L, REFUSED);
		instance().awaitFailures(result.discarded());
	}

	@Test
	void continueNamesTheExactRanges() {
		List<Long> told = new ArrayList<>();
		Bulk bulk = start().openBulk(BulkOptions.continueOnFailure().withLossListener((loss) -> {
			LongStream.rangeClosed(loss.firstIndex(), loss.lastIndex()).forEach(told::add);
			throw new IllegalStateException("A listener's failure changes nothing");
		}));
		refuseChannel("bad");
		Set<Integer> bad = Set.of(301, 302, 303, 1_000);
		for (int i = 1; i <= 1_000; i++) {
			bulk.add(bad.contains(i) ? "bad" : "rows", Integer.toString(i));
		}

		BulkResult result = bulk.commit();

		assertThat(result.losses()).extracting(BulkLoss::firstIndex, BulkLoss::lastIndex, BulkLoss::outcome)
			.containsExactly(tuple(301L, 303L, REFUSED), tuple(1_000L, 1_000L, REFUSED));
		assertThat(told).containsExactly(301L, 302L, 303L, 1_000L);
		assertThat(bulk.progress())
			.extracting(BulkProgress::settledThrough, BulkProgress::highestStored, BulkProgress::allStoredThrough)
			.containsExactly(1_000L, 999L, 300L);
		assertThat(texts()).isEqualTo(Stream.concat(numbers(1, 300).stream(), numbers(304, 999).stream()).toList());
	}

	@Test
	void haltSaysWhenABatchIsInDoubt() {
		Bulk bulk = start("fastbus.write-timeout=2s", "fastbus.retry.max-attempts=1").openBulk();
		this.database.execute("ALTER FUNCTION fastbus_log.fence RENAME TO hidden_fence");
		Held held = this.proxy.holdNext(APPEND);
		bulk.add("rows", "1");
		held.await();
		bulk.add("rows", "2");

		BulkHaltedException halted = catchThrowableOfType(BulkHaltedException.class, bulk::commit);
		held.release();

		assertThat(halted.result()).extracting(BulkResult::stored, BulkResult::inDoubt, BulkResult::discarded)
			.containsExactly(0L, 1L, 1L);
		assertThat(halted).hasMessageContaining("the next 1 are in doubt");
		assertThat(texts()).containsExactly("1");
		awaitNotice();
	}

	@Test
	void lossNoticeOutlivesABulkThatEndedInAnOutage() {
		Bulk bulk = start("fastbus.retry.max-attempts=2", "fastbus.write-timeout=500ms").openBulk();
		this.proxy.refuse();
		bulk.add("rows", "1");
		assertThatExceptionOfType(BulkHaltedException.class).isThrownBy(bulk::commit);
		List<Fault> cuts = Stream.generate(() -> this.proxy.cutBefore(APPEND)).limit(3).toList();

		this.proxy.restore();

		awaitNotice();
		assertThat(cuts).allMatch(Fault::hasHappened);
	}

	private void awaitNotice() {
		await().atMost(TIMEOUT)
			.until(() -> this.database.queryLong("SELECT count(*) FROM fastbus_log.batch WHERE notice = 'rows'") > 0);
	}

}
