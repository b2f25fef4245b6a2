package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

import dev.fastbus.Position;
import dev.fastbus.store.LogHistory.Entry;
import dev.fastbus.store.LogHistory.Latest;
import dev.fastbus.store.LogHistory.Query;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.Page.Continuity;
import dev.fastbus.store.StoredBatch;

/**
 * One search for latest messages. It walks back through the batches' lists of channels in
 * one snapshot, a bounded step at a time, and fetches only the messages that it wants.
 */
final class LatestSearch {

	private static final int BATCHES_PER_STEP = 1000;

	private static final long SLICE_WEIGHT = 1 << 20;

	private final Sql sql;

	private final Query query;

	private final Set<String> seen = new HashSet<>();

	private final List<Entry> entries = new ArrayList<>();

	private long bytes;

	private long overhead;

	private long rest;

	private LatestSearch(Sql sql, Query query) {
		this.sql = sql;
		this.query = query;
	}

	// A failure leaves the transaction open, so the connection is discarded.
	static Latest run(Sql sql, Query query) throws SQLException {
		sql.call("snapshot", Results.IGNORED);
		Latest latest = new LatestSearch(sql, query).search();
		sql.command("COMMIT");
		return latest;
	}

	private Latest search() throws SQLException {
		Position asOf = this.query.asOf();
		Start start = this.sql.call("range", (results) -> {
			Row row = results.row();
			return new Start(Reads.range(row), (asOf != null) ? Reads.continuity(asOf, row) : Continuity.INTACT);
		}, (asOf != null) ? asOf.sequence() : 0);
		Position position = (asOf != null) ? asOf : start.range().head();
		if (start.continuity() != Continuity.INTACT) {
			return new Latest(position, start.continuity(), false, List.of());
		}
		this.rest = position.sequence();
		while (this.rest > start.range().floor().sequence() && !isOver()) {
			for (BatchRow batch : stepBack()) {
				if (!isOver()) {
					take(batch, position.sequence());
				}
			}
		}
		this.entries.sort(Comparator.comparingLong((entry) -> entry.position().sequence()));
		return new Latest(position, Continuity.INTACT, isTooLarge(), isTooLarge() ? List.of() : this.entries);
	}

	private List<BatchRow> stepBack() throws SQLException {
		long askedAt = System.currentTimeMillis();
		return this.sql.call("look_back", (results) -> {
			this.rest = results.row().number("rest");
			return results.list((row) -> BatchRow.of(row, askedAt));
		}, this.rest, ChannelList.needle(this.query.pattern()), BATCHES_PER_STEP);
	}

	private void take(BatchRow batch, long through) throws SQLException {
		NavigableSet<Long> wanted = new TreeSet<>();
		lastSequences(batch, through).forEach((channel, sequence) -> {
			if (this.query.pattern().matches(channel) && this.seen.add(channel)) {
				wanted.add(sequence);
			}
		});
		while (!wanted.isEmpty() && !isTooLarge()) {
			StoredBatch part = fetch(batch, wanted.first(), (wanted.size() > 1) ? SLICE_WEIGHT : 0);
			while (!wanted.isEmpty() && wanted.first() <= part.lastSequence()) {
				long sequence = wanted.pollFirst();
				add(new Entry(part.messages().get((int) (sequence - part.firstSequence())), part.positionOf(sequence),
						part.timestamp()));
			}
		}
	}

	private Map<String, Long> lastSequences(BatchRow batch, long through) throws SQLException {
		Map<String, Long> last = new HashMap<>();
		if (batch.last() <= through) {
			batch.lastPlaces().forEach((channel, place) -> last.put(channel, batch.first() + place - 1));
			return last;
		}
		// The list of channels is no help for a part of a batch.
		for (long sequence = batch.first(); sequence <= through;) {
			for (LogMessage message : fetch(batch, sequence, SLICE_WEIGHT).messages()) {
				if (sequence <= through) {
					last.put(message.channel(), sequence++);
				}
			}
		}
		return last;
	}

	private StoredBatch fetch(BatchRow batch, long from, long maxWeight) throws SQLException {
		return (batch.body() != null) ? batch.whole() : Objects.requireNonNull(batch.slice(this.sql, from, maxWeight));
	}

	private void add(Entry entry) {
		LogMessage message = entry.message();
		if (!message.isExpired()) {
			this.entries.add(entry);
			this.bytes += message.size();
			this.overhead += Math.max(0, message.weight() - message.size());
		}
	}

	private boolean isOver() {
		return isTooLarge() || (this.query.pattern().isLiteral() && !this.seen.isEmpty());
	}

	private boolean isTooLarge() {
		return this.entries.size() > this.query.maxChannels()
				|| Math.max(this.bytes, this.overhead) > this.query.maxBytes();
	}

	private record Start(LogRange range, Continuity continuity) {
	}

}
