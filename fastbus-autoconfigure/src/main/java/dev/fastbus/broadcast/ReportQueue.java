package dev.fastbus.broadcast;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import org.jspecify.annotations.Nullable;

/**
 * The reports that wait for the handlers, in bounded memory and with no count lost. Past
 * the bound, reports of one mode and outcome merge into one that holds no messages. Not
 * thread-safe.
 */
final class ReportQueue {

	static final int MAX_REPORTS = 10_000;

	private final Limits limits;

	private final Deque<FailureReport> reports = new ArrayDeque<>();

	// What has been merged behind each count-only report in the queue.
	private final Map<Kind, FailureReport> merged = new HashMap<>();

	private long messages;

	private long bytes;

	ReportQueue(Limits limits) {
		this.limits = limits;
	}

	void add(FailureReport report) {
		long size = report.size();
		if (!report.units().isEmpty() && this.reports.size() < MAX_REPORTS
				&& this.limits.allow(this.messages + report.count(), this.bytes + size)) {
			this.messages += report.count();
			this.bytes += size;
			this.reports.add(report);
			return;
		}
		FailureReport count = report.countOnly();
		if (!this.merged.containsKey(Kind.of(count))) {
			this.reports.add(count);
		}
		this.merged.merge(Kind.of(count), count, FailureReport::merge);
	}

	@Nullable FailureReport poll() {
		FailureReport report = this.reports.poll();
		if (report == null) {
			return null;
		}
		if (report.units().isEmpty()) {
			return Objects.requireNonNull(this.merged.remove(Kind.of(report)));
		}
		this.messages -= report.count();
		this.bytes -= report.size();
		return report;
	}

	private record Kind(DeliveryMode mode, Outcome outcome) {

		static Kind of(FailureReport report) {
			return new Kind(report.mode(), report.outcome());
		}

	}

}
