package dev.fastbus.testbed.contract;

import java.util.List;
import java.util.Map;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogHistory.Latest;
import dev.fastbus.store.LogHistory.Query;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.Page;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Reads that look backward.
 */
abstract class LogHistoryContract extends PartContract {

	@Test
	void latestIsTheLastOfEachMatchingChannelInLogOrder() {
		Position first = send("p.a", "p.b", "q");
		Position second = send("p.c", "p.a");

		Latest now = latest("p.*", null);
		assertThat(now.position()).isEqualTo(second);
		assertThat(describe(now)).containsExactly("2 p.b", "4 p.c", "5 p.a");
		assertThat(now.entries().get(2).position()).isEqualTo(second);
		assertThat(describe(latest("p.*", first))).containsExactly("1 p.a", "2 p.b");
		assertThat(describe(latest("p.a", Position.of(4, second.batchId())))).containsExactly("1 p.a");
		assertThat(describe(latest("nothing", null))).isEmpty();
	}

	@Test
	void expiredMessageHidesItsChannelAndCountsTowardsNoLimit() {
		send("a", "b");
		LogFixtures.store(store().log(), new LogMessage("a", new byte[0], Map.of(), System.currentTimeMillis() - 1000));

		assertThat(describe(latest(new Query(ChannelPattern.ALL, null, 1, 1 << 20)))).containsExactly("2 b");
	}

	@Test
	void answerBeyondALimitIsRefusedWhole() {
		LogFixtures.store(store().log(), message("a", new byte[5000]), message("b", new byte[5000]));

		for (Query query : List.of(new Query(ChannelPattern.ALL, null, 1, 10_000),
				new Query(ChannelPattern.ALL, null, 2, 9_999))) {
			assertThat(latest(query).tooLarge()).isTrue();
			assertThat(latest(query).entries()).isEmpty();
		}
		assertThat(latest(new Query(ChannelPattern.ALL, null, 2, 10_000)).entries()).hasSize(2);
	}

	@Test
	void onlyWhatIsRetainedCounts() {
		Position first = send("a");
		send("b");
		Position head = send("c");
		trim(Limits.through(2));

		assertThat(describe(latest("**", null))).containsExactly("3 c");
		assertThat(latest("**", first).continuity()).isEqualTo(Page.Continuity.EXPIRED);
		assertThat(latest("**", Position.of(3, head.batchId() + 1)).continuity()).isEqualTo(Page.Continuity.RESET);
	}

	private Latest latest(String pattern, @Nullable Position asOf) {
		return latest(new Query(ChannelPattern.parse(pattern), asOf, 100, 1 << 20));
	}

	private Latest latest(Query query) {
		return store().history().latest(query, soon());
	}

	private static List<String> describe(Latest latest) {
		return latest.entries()
			.stream()
			.map((entry) -> entry.position().sequence() + " " + entry.message().channel())
			.toList();
	}

}
