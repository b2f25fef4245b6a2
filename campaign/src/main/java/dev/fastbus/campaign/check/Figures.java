package dev.fastbus.campaign.check;

import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;

/**
 * How much a campaign exercised.
 */
public final class Figures {

	private final Map<Kind, Long> events = new EnumMap<>(Kind.class);

	long inLog;

	long durableCalls;

	long keyedEffects;

	long storedButLagging;

	long inDoubtButStored;

	long pendingAtKill;

	long pendingAtKillButStored;

	void add(List<Event> events) {
		events.forEach((event) -> this.events.merge(event.kind(), (long) event.count(), Long::sum));
	}

	public long count(Kind kind) {
		return this.events.getOrDefault(kind, 0L);
	}

	public Map<String, Long> rows() {
		Map<String, Long> rows = new LinkedHashMap<>();
		rows.put("Messages in the final log", this.inLog);
		rows.put("Messages accepted", count(Kind.ACCEPTED) + count(Kind.HELD));
		rows.put("- stored", count(Kind.STORED));
		rows.put("- - and then lost by the server", this.storedButLagging);
		rows.put("- discarded and reported", count(Kind.DISCARDED) + count(Kind.OVERFLOWED));
		rows.put("- repeats of an idempotency key", count(Kind.REPEATED));
		rows.put("- not as expected", count(Kind.UNEXPECTED));
		rows.put("- rolled back", count(Kind.ROLLED_BACK));
		rows.put("- in doubt", count(Kind.IN_DOUBT));
		rows.put("- - and in the log", this.inDoubtButStored);
		rows.put("- deferred", count(Kind.DEFERRED));
		rows.put("- with no recorded outcome at a kill", this.pendingAtKill);
		rows.put("- - and in the log all the same", this.pendingAtKillButStored);
		rows.put("Messages rejected", count(Kind.REJECTED));
		rows.put("Messages delivered", count(Kind.MESSAGE));
		rows.put("Calls of the durable listener", this.durableCalls);
		rows.put("Effects of the partitioned listener", this.keyedEffects);
		rows.put("Cached reads that hit", count(Kind.CACHE_HIT));
		rows.put("Cached reads that loaded", count(Kind.CACHE_MISS));
		rows.put("Writes to cached rows", count(Kind.CACHE_WRITE));
		rows.put("Gaps: `EXPIRED`", count(Kind.GAP_EXPIRED));
		rows.put("Gaps: `DISCARDED_BY_SENDER`", count(Kind.GAP_NOTICE));
		rows.put("Gaps: `LOG_RESET`", count(Kind.GAP_RESET));
		return rows;
	}

}
