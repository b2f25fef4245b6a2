package dev.fastbus.testbed.contract;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.store.Staging.MoveResult;
import dev.fastbus.store.Staging.MoveResult.Moved;
import dev.fastbus.store.Staging.Ref;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * The optional ability to move what other programs' transactions have staged.
 */
abstract class StagingContract extends PartContract {

	private Staging staging;

	@BeforeEach
	void requireStaging() {
		assumeTrue(store().staging().isPresent(), "this store has no staging");
		this.staging = store().staging().orElseThrow();
	}

	@Test
	void unitsMoveWholeAndInOrderAndSayWhereTheyWent() throws Exception {
		Ref first = stage(null, "1", "2");
		Ref second = stage(null, "3");
		assertThat(results(first, second)).isEmpty();

		assertThat(move(1).more()).isTrue();
		assertThat(texts(store().log())).containsExactly("1", "2");
		assertThat(move(10).more()).isFalse();

		List<StoredBatch> batches = batches(store().log());
		assertThat(results(first, second)).isEqualTo(Map.of(first, new Moved(batches.get(0).positionOf(1), false),
				second, new Moved(batches.get(1).end(), false)));
	}

	@Test
	void racingMoversStoreEachUnitOnce() throws Exception {
		stage(null, "1");
		stage(null, "2");
		stage(null, "3");

		race(4, (i) -> move(1));
		move(10);

		assertThat(texts(store().log())).containsExactly("1", "2", "3");
	}

	@Test
	void repeatedKeyNamesTheOriginal() throws Exception {
		stage("k", "original");
		Ref repeat = stage("k", "repeat");

		await().until(() -> !move(10).more());

		assertThat(texts(store().log())).containsExactly("original");
		assertThat(results(repeat)).containsEntry(repeat, new Moved(store().log().range(soon()).head(), true));
	}

	@Test
	void unitFromBeforeARestoreIsNotTakenForItsSuccessor() throws Exception {
		Ref unit = stage(null, "1");
		Ref lost = new Ref(unit.id(), unit.token() + 1);
		move(10);

		assertThat(results(lost)).containsEntry(lost, new MoveResult.Missing());
	}

	@Test
	void movedMessageKeepsItsOriginAndItsHeaders() throws Exception {
		suite().stage(store(),
				List.of(new LogMessage("a", new byte[0], Map.of("h", "v"), LogMessage.NEVER, -7), message("a", "2")),
				null);
		move(10);

		assertThat(batches(store().log()).get(0).messages()).extracting(LogMessage::origin, LogMessage::headers)
			.containsExactly(tuple(-7L, Map.of("h", "v")), tuple(Origin.UNKNOWN, Map.of()));
	}

	private Ref stage(@Nullable String key, String... texts) throws Exception {
		return suite().stage(store(), Stream.of(texts).map((text) -> message("a", text)).toList(), key);
	}

	private Staging.Step move(int maxMessages) {
		return this.staging.move(maxMessages, 1 << 20, List.of(), soon());
	}

	private Map<Ref, MoveResult> results(Ref... units) {
		return this.staging.results(List.of(units), soon());
	}

}
