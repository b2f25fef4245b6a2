package dev.fastbus.broadcast;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class BatchPlannerTests {

	@Property(seed = "17", tries = 300)
	void bisectionFailsExactlyTheCulpritsAndKeepsTheOrder(@ForAll @Size(min = 1, max = 200) List<Boolean> culprits) {
		List<Unit> units = culprits.stream().map((bad) -> Units.of(bad ? "bad" : "good")).toList();
		Drained drained = drain(units);
		assertThat(drained.stored()).isEqualTo(units.stream().filter((unit) -> !isBad(unit)).toList());
		assertThat(drained.writes()).isLessThanOrEqualTo(2 * units.size() + 8);
	}

	@Test
	void oneCulpritInAThousandCostsFewWrites() {
		Drained drained = drain(
				IntStream.range(0, 1000).mapToObj((i) -> Units.of((i == 300) ? "bad" : "good")).toList());
		assertThat(drained.stored()).hasSize(999);
		assertThat(drained.writes()).isLessThan(25);
	}

	@Test
	void batchIsCutToTheLogsCapacityButNeverToNothing() {
		List<Unit> units = List.of(Units.of("a"), Units.of("b"), Units.of("c"));
		long one = units.get(0).sizeInBatch();

		assertThat(BatchPlanner.cutTo(3 * one, units)).hasSize(3);
		assertThat(BatchPlanner.cutTo(3 * one - 1, units)).hasSize(2);
		assertThat(BatchPlanner.cutTo(1, units)).hasSize(1);
	}

	private static Drained drain(List<Unit> units) {
		BatchPlanner planner = new BatchPlanner();
		planner.taken(units.size());
		List<Unit> stored = new ArrayList<>();
		int writes = 0;
		for (int settled = 0; settled < units.size(); writes++) {
			List<Unit> batch = planner.nextBatch(units.subList(settled, units.size()));
			boolean refused = batch.stream().anyMatch(BatchPlannerTests::isBad);
			if (refused) {
				planner.refused(batch.size());
			}
			else {
				stored.addAll(batch);
			}
			if (!refused || batch.size() == 1) {
				planner.settled(batch.size());
				settled += batch.size();
			}
		}
		return new Drained(stored, writes);
	}

	private static boolean isBad(Unit unit) {
		return unit.messages().get(0).channel().equals("bad");
	}

	private record Drained(List<Unit> stored, int writes) {
	}

}
