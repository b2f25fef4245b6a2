package dev.fastbus.postgres;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader.Seek;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import org.jspecify.annotations.Nullable;

/**
 * The statements that read the log.
 */
final class Reads {

	private static final String READ = "SELECT * FROM ${schema}.read_page(?, ?, ?, " + ChannelFilter.PARAMETERS
			+ ", nullif(?, ''), ?) WHERE " + Session.ON_PRIMARY;

	private static final String READ_LIVE = "SELECT * FROM ${schema}.read_live(?, ?, nullif(?, ''), ?) WHERE "
			+ Session.ON_PRIMARY;

	private static final Instant LATEST = Instant.parse("9999-01-01T00:00:00Z");

	private Reads() {
	}

	static Page read(Session session, Read read) throws SQLException {
		ChannelFilter filter = ChannelFilter.of(read.pattern(), session);
		String wanted = ChannelFilter.wanted(read.wanted(), session);
		long askedAt = System.currentTimeMillis();
		if (read.live() && filter.passesEverything() && read.through() == Long.MAX_VALUE) {
			return session.queryRow(READ_LIVE, (rows) -> livePage(rows, askedAt), read.after().sequence(),
					read.after().batchId(), wanted, read.maxBytes());
		}
		return session.queryRow(READ, (rows) -> page(rows, askedAt), read.after().sequence(), read.after().batchId(),
				read.through(), filter.needle(), filter.regex(), filter.patterns(), wanted, read.maxBytes());
	}

	static LogRange range(Session session) throws SQLException {
		return session.queryRow("SELECT * FROM ${schema}.range() WHERE " + Session.ON_PRIMARY, Reads::rangeOf);
	}

	static Seek seek(Session session, Instant time) throws SQLException {
		Instant inRange = time.isBefore(Instant.EPOCH) ? Instant.EPOCH : time.isAfter(LATEST) ? LATEST : time;
		// PostgreSQL has microseconds, and rounding down would let in an earlier entry.
		Instant roundedUp = inRange.plusNanos(999).truncatedTo(ChronoUnit.MICROS);
		return session.queryRow("SELECT * FROM ${schema}.seek(?) WHERE " + Session.ON_PRIMARY,
				(row) -> new Seek(position(row), row.getBoolean("expired")), roundedUp.atOffset(ZoneOffset.UTC));
	}

	/** Reads the columns {@code sequence} and {@code batch_id}. */
	static Position position(ResultSet row) throws SQLException {
		return Position.of(row.getLong("sequence"), row.getLong("batch_id"));
	}

	private static LogRange rangeOf(ResultSet row) throws SQLException {
		return new LogRange(Position.of(row.getLong("floor_sequence"), row.getLong("floor_batch_id")),
				Position.of(row.getLong("head_sequence"), row.getLong("head_batch_id")));
	}

	private static Page livePage(ResultSet rows, long askedAt) throws SQLException {
		if (rows.getString("continuity") == null || rows.getString("channels") == null) {
			return page(rows, askedAt);
		}
		LogRange range = rangeOf(rows);
		return new Page(range, Page.Continuity.INTACT, List.of(batch(rows, askedAt)), range.head());
	}

	private static Page page(ResultSet rows, long askedAt) throws SQLException {
		List<StoredBatch> batches = new ArrayList<>();
		while (rows.getString("continuity") == null) {
			batches.add(batch(rows, askedAt));
			rows.next();
		}
		batches.sort(Comparator.comparingLong(StoredBatch::firstSequence));
		return new Page(rangeOf(rows), Page.Continuity.valueOf(rows.getString("continuity")),
				Collections.unmodifiableList(batches), position(rows));
	}

	/**
	 * Decodes a batch from a row with the columns of the SQL function {@code read_page}.
	 * @param askedAt this process's time when it sent the statement
	 */
	private static StoredBatch batch(ResultSet row, long askedAt) throws SQLException {
		String notice = row.getString("notice");
		return new StoredBatch(row.getLong("sequence"), row.getLong("batch_id"),
				row.getObject("created_at", OffsetDateTime.class).toInstant(),
				(notice != null) ? List.of() : messages(row, askedAt), (notice != null) ? notice(notice) : null,
				row.getLong("size"));
	}

	private static LossNotice notice(String channels) {
		return channels.isEmpty() ? LossNotice.ANY_CHANNEL
				: new LossNotice(Set.copyOf(Arrays.asList(channels.split("\n", -1))));
	}

	private static List<LogMessage> messages(ResultSet row, long askedAt) throws SQLException {
		Integer[] places = (Integer[]) elements(row.getArray("places"));
		if (places == null) {
			return present(row, askedAt);
		}
		List<LogMessage> none = Collections.nCopies(row.getInt("messages"), LogMessage.OMITTED);
		if (places.length == 0) {
			return none;
		}
		List<LogMessage> present = present(row, askedAt);
		List<LogMessage> messages = new ArrayList<>(none);
		for (int i = 0; i < places.length; i++) {
			messages.set(places[i] - 1, present.get(i));
		}
		return Collections.unmodifiableList(messages);
	}

	private static List<LogMessage> present(ResultSet row, long askedAt) throws SQLException {
		// The leading newline makes an empty first name, so indexes from 1 fit.
		String[] channels = row.getString("channels").split("\n", -1);
		Integer[] channelIndexes = (Integer[]) row.getArray("channel_indexes").getArray();
		Integer[] ends = (Integer[]) row.getArray("ends").getArray();
		byte[] body = row.getBytes("body");
		String[] headers = (String[]) elements(row.getArray("headers"));
		Long[] lifetimes = (Long[]) elements(row.getArray("lifetimes"));
		long storedAt = askedAt - row.getLong("age_ms");
		UUID writer = row.getObject("writer", UUID.class);
		List<LogMessage> messages = new ArrayList<>(ends.length);
		int start = 0;
		for (int i = 0; i < ends.length; i++) {
			String channel = channels[channelIndexes[i]];
			long expiresAt = (lifetimes != null && lifetimes[i] != null && !ChannelPattern.isInternal(channel))
					? storedAt + Math.min(lifetimes[i], LogMessage.NEVER - storedAt) : LogMessage.NEVER;
			messages.add(OriginHeader.read(channel, Arrays.copyOfRange(body, start, ends[i]),
					(headers != null) ? headers[i] : null, expiresAt, writer));
			start = ends[i];
		}
		return Collections.unmodifiableList(messages);
	}

	private static @Nullable Object elements(@Nullable Array array) throws SQLException {
		return (array != null) ? array.getArray() : null;
	}

}
