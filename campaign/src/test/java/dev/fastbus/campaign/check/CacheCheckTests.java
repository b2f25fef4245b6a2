package dev.fastbus.campaign.check;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;
import dev.fastbus.campaign.history.Prices;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class CacheCheckTests {

	private static final long OLD = 0;

	private static final long NEW = Prices.value(1, 1, 0);

	private static final long LOST = Prices.value(1, 2, 0);

	@Test
	void anotherInstanceMayServeTheOldValueOnlyWithinTheBound() {
		assertThat(isStale(List.of(at(100, Kind.CACHE_WRITE, NEW)), at(600, Kind.CACHE_HIT, OLD))).isFalse();
		assertThat(isStale(List.of(at(100, Kind.CACHE_WRITE, NEW)), at(601, Kind.CACHE_HIT, OLD))).isTrue();
	}

	@Test
	void aReadShowsTheCommitOfAWriterThatWasKilled() {
		assertThat(isStale(List.of(at(100, Kind.CACHE_MISS, NEW)), at(601, Kind.CACHE_HIT, OLD))).isTrue();
	}

	@Test
	void theWriterItselfMayServeNeitherTheOldValueNorOneThatItUndid() {
		assertThat(isStale(List.of(), at(100, Kind.CACHE_WRITE, NEW), at(99, Kind.CACHE_HIT, OLD))).isFalse();
		assertThat(isStale(List.of(), at(100, Kind.CACHE_WRITE, NEW), at(101, Kind.CACHE_HIT, OLD))).isTrue();
		assertThat(isStale(List.of(), at(100, Kind.CACHE_UNDONE, LOST), at(99, Kind.CACHE_HIT, LOST))).isTrue();
	}

	@Test
	void writeThatAFailoverLostReplacesNothing() {
		assertThat(isStale(List.of(), at(100, Kind.CACHE_WRITE, LOST), at(900, Kind.CACHE_MISS, OLD))).isFalse();
	}

	@Test
	void writeOfALapsedWorkerBindsOnlyThatWorker() {
		Event write = at(100, Kind.CACHE_WRITE, NEW);
		Event lapsed = at(100, Kind.CACHE_LAPSED, NEW);

		assertThat(isStale(List.of(lapsed, write), at(900, Kind.CACHE_HIT, OLD))).isFalse();
		assertThat(isStale(List.of(), lapsed, write, at(900, Kind.CACHE_HIT, OLD))).isTrue();
	}

	private static Event at(long millis, Kind kind, long value) {
		return new Event(kind, value, millis * 1_000_000, millis * 1_000_000, 1);
	}

	private static boolean isStale(List<Event> elsewhere, Event... here) {
		List<Evidence.Life> lives = Stream.of(elsewhere, List.of(here))
			.map((events) -> new Evidence.Life(1, false, Map.of(), Map.of(), events, Map.of()))
			.toList();
		Violations violations = new Violations();
		new CacheCheck(new Evidence(null, Set.of(), Set.of(), lives, List.of(), List.of(), Map.of(OLD, 0L, NEW, 1L)),
				violations)
			.check();
		return violations.counts().containsKey(Violations.Rule.STALE);
	}

}
