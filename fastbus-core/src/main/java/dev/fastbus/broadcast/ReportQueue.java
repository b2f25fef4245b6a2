package dev.fastbus.broadcast;

import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import org.jspecify.annotations.Nullable;

/**
 * The reports that wait for the handlers, in bounded memory and with no count lost. Past
 * the bound, reports of one mode and outcome merge into one that holds no messages. A
 * call that throws has changed nothing. It shares only its {@link Occupancy} with
 * {@link MemoryQueue}, since it merges where that one waits. Not thread-safe.
 */
final class ReportQueue {

	static final int MAX_REPORTS = 10_000;

	// A report with its cause, whose stack trace is most of it.
	private static final int REPORT_WEIGHT = 2048;

	private final Occupancy occupancy;

	// An ArrayDeque loses its elements if it runs out of memory while growing.
	@SuppressWarnings("JdkObsolete")
	private final Deque<Entry> entries = new LinkedList<>();

	private final Map<Kind, Entry> merged = new HashMap<>();

	ReportQueue(Limits limits) {
		this.occupancy = new Occupancy(limits, REPORT_WEIGHT);
	}

	void add(FailureReport report) {
		long size = report.size();
		long weight = report.weight();
		if (!report.failed().isEmpty() && this.entries.size() < MAX_REPORTS
				&& this.occupancy.hasRoomFor(report.count(), size, weight)) {
			this.entries.add(new Entry(report, size, weight));
			this.occupancy.add(report.count(), size, weight);
			return;
		}
		FailureReport count = report.countOnly();
		Entry entry = this.merged.computeIfAbsent(new Kind(count.mode(), count.outcome()),
				(kind) -> new Entry(null, 0, 0));
		if (entry.report == null) {
			this.entries.add(entry);
			entry.report = count;
		}
		else {
			entry.report = entry.report.merge(count);
		}
	}

	@Nullable FailureReport poll() {
		Entry entry = this.entries.poll();
		if (entry == null) {
			return null;
		}
		FailureReport report = Objects.requireNonNull(entry.report);
		entry.report = null;
		if (!report.failed().isEmpty()) {
			this.occupancy.remove(report.count(), entry.size, entry.weight);
		}
		return report;
	}

	private static final class Entry {

		// Set while the entry is in the queue.
		private @Nullable FailureReport report;

		private final long size;

		private final long weight;

		Entry(@Nullable FailureReport report, long size, long weight) {
			this.report = report;
			this.size = size;
			this.weight = weight;
		}

	}

	private record Kind(DeliveryMode mode, Outcome outcome) {
	}

}
