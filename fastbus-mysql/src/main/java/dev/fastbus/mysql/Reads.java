package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.Page;
import dev.fastbus.store.Page.Continuity;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;

/**
 * The calls that read the log forward.
 */
final class Reads {

	// Leaves SQL room to multiply.
	private static final long MAX_WEIGHT = 1L << 40;

	private static final long LIGHTEST_SLICED = 64 * 1024;

	private Reads() {
	}

	static LogRange range(Sql sql) throws SQLException {
		return sql.call("range", (results) -> range(results.row()), 0);
	}

	static LogRange range(Row row) throws SQLException {
		return new LogRange(row.position("floor_"), row.position("head_"));
	}

	/**
	 * Judges a position by the answer of the procedure {@code range} for its sequence.
	 */
	static Continuity continuity(Position position, Row range) throws SQLException {
		if (position.sequence() < range.number("floor_sequence")) {
			return Continuity.EXPIRED;
		}
		return (range.has("batch_id") && range.number("batch_id") == position.batchId()) ? Continuity.INTACT
				: Continuity.RESET;
	}

	static Page read(Sql sql, Read read) throws SQLException {
		long maxWeight = Math.min(read.maxBytes(), MAX_WEIGHT);
		long askedAt = System.currentTimeMillis();
		String needle = ChannelList.needle(read.pattern());
		Answer answer = sql.call("read", (results) -> {
			Row range = results.row();
			return new Answer(range(range), continuity(read.after(), range),
					results.list((row) -> new Found(BatchRow.of(row, askedAt), row.flag("wanted"))));
		}, read.after().sequence(), read.through(), needle, maxWeight, Math.max(2 * maxWeight, LIGHTEST_SLICED));
		if (answer.continuity() != Continuity.INTACT) {
			return new Page(answer.range(), answer.continuity(), List.of(), answer.range().floor());
		}
		List<StoredBatch> batches = new ArrayList<>();
		Position end = read.after();
		for (Found found : answer.rows()) {
			BatchRow row = found.row();
			if (needle == null && row.first() > end.sequence() + 1) {
				throw new LogException(LogException.Kind.TRANSIENT,
						"the server shows no entry " + (end.sequence() + 1) + " in the log, but later ones", null);
			}
			if (found.wanted() && !row.notice() && row.body() == null) {
				StoredBatch slice = row.slice(sql, Math.max(row.first(), end.sequence() + 1), maxWeight);
				if (slice != null) {
					batches.add(slice);
					end = slice.end();
				}
				break;
			}
			if (found.wanted()) {
				batches.add(row.whole());
			}
			end = row.end();
		}
		return new Page(answer.range(), Continuity.INTACT, Collections.unmodifiableList(batches), end);
	}

	private record Answer(LogRange range, Continuity continuity, List<Found> rows) {
	}

	private record Found(BatchRow row, boolean wanted) {
	}

}
