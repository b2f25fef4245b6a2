package dev.fastbus.postgres;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.stream.IntStream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Membership;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.DurableStore.RetryRequest;
import org.jspecify.annotations.Nullable;

/**
 * Reads the views {@code listener_partition} and {@code listener_state}, which have a row
 * for each partition, and {@code listener_backlog}.
 */
final class ListenerRows {

	private ListenerRows() {
	}

	/**
	 * Reads listeners.
	 * @param rows rows of {@code listener_state}, by name and number
	 */
	static List<Entry> entries(ResultSet rows) throws SQLException {
		List<Entry> entries = new ArrayList<>();
		List<Partition> partitions = new ArrayList<>();
		while (rows.next()) {
			if (rows.getInt("number") == 0) {
				partitions = new ArrayList<>();
				entries.add(new Entry(rows.getString("name"), rows.getString("pattern"), rows.getInt("declared"),
						rows.getBoolean("paused"), Collections.unmodifiableList(partitions), members(rows),
						rows.getInt("dead_letters"), retries(rows)));
			}
			partitions.add(partition(rows));
		}
		return entries;
	}

	static List<Partition> partitions(ResultSet rows) throws SQLException {
		List<Partition> partitions = new ArrayList<>();
		while (rows.next()) {
			partitions.add(partition(rows));
		}
		return partitions;
	}

	static List<Backlog> backlogs(ResultSet rows) throws SQLException {
		List<Backlog> backlogs = new ArrayList<>();
		while (rows.next()) {
			backlogs.add(new Backlog(rows.getString("name"), rows.getLong("sequence"), rows.getLong("entries"),
					rows.getLong("bytes"), Duration.ofMillis(rows.getLong("age_ms")), rows.getBoolean("overtaken")));
		}
		return backlogs;
	}

	private static Partition partition(ResultSet row) throws SQLException {
		return new Partition(row.getInt("number"), Reads.position(row), row.getObject("token", UUID.class),
				row.getObject("owner", UUID.class), row.getBoolean("owned"), row.getInt("crashes"), obstacle(row));
	}

	private static @Nullable Obstacle obstacle(ResultSet row) throws SQLException {
		String failure = row.getString("failure");
		Long sequence = row.getObject("obstacle_sequence", Long.class);
		if (sequence == null) {
			return (failure != null) ? new Obstacle(null, null, failure) : null;
		}
		Position end = Position.of(sequence, row.getLong("obstacle_batch_id"));
		String reason = row.getString("gap_reason");
		Long missed = row.getObject("gap_missed", Long.class);
		Gap gap = (reason != null) ? new Gap(Gap.Reason.valueOf(reason),
				(missed != null) ? OptionalLong.of(missed) : OptionalLong.empty(), end) : null;
		return new Obstacle(end, gap, failure);
	}

	private static List<Membership> members(ResultSet row) throws SQLException {
		Object[] ids = elements(row, "member_ids");
		Object[] labels = elements(row, "member_labels");
		Object[] accepting = elements(row, "member_accepting");
		return IntStream.range(0, ids.length)
			.mapToObj((i) -> new Membership((UUID) ids[i], (String) labels[i], (Boolean) accepting[i]))
			.toList();
	}

	private static List<RetryRequest> retries(ResultSet row) throws SQLException {
		Object[] sequences = elements(row, "retry_sequences");
		Object[] batchIds = elements(row, "retry_batch_ids");
		Object[] hashes = elements(row, "retry_hashes");
		return IntStream.range(0, sequences.length)
			.mapToObj((i) -> new RetryRequest(Position.of((Long) sequences[i], (Long) batchIds[i]), (Long) hashes[i]))
			.toList();
	}

	private static Object[] elements(ResultSet row, String column) throws SQLException {
		Array array = row.getArray(column);
		return (array != null) ? (Object[]) array.getArray() : new Object[0];
	}

}
