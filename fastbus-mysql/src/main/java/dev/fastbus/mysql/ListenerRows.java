package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Membership;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.DurableStore.RetryRequest;
import org.jspecify.annotations.Nullable;

/**
 * Reads the answers about durable listeners.
 */
final class ListenerRows {

	private ListenerRows() {
	}

	/** Reads the results of the procedure {@code describe}. */
	static List<Entry> entries(Results results) throws SQLException {
		Map<String, List<Partition>> partitions = byName(results, ListenerRows::partition);
		Map<String, List<Membership>> members = byName(results,
				(row) -> new Membership(row.id("id"), row.text("label"), row.flag("accepting")));
		Map<String, List<RetryRequest>> retries = byName(results,
				(row) -> new RetryRequest(row.position(), row.number("key_hash")));
		return results.list((row) -> {
			String name = row.text("name");
			return new Entry(name, row.text("pattern"), row.count("declared"), row.flag("paused"),
					partitions.getOrDefault(name, List.of()), members.getOrDefault(name, List.of()),
					row.count("dead_letters"), retries.getOrDefault(name, List.of()));
		});
	}

	static Partition partition(Row row) throws SQLException {
		return new Partition(row.count("number"), row.position(), row.id("token"),
				row.has("owner") ? row.id("owner") : null, row.flag("owned"), row.count("crashes"), obstacle(row));
	}

	private static @Nullable Obstacle obstacle(Row row) throws SQLException {
		String failure = row.textOrNull("failure");
		if (!row.has("obstacle_sequence")) {
			return (failure != null) ? new Obstacle(null, null, failure) : null;
		}
		Position end = row.position("obstacle_");
		OptionalLong missed = row.has("gap_missed") ? OptionalLong.of(row.number("gap_missed")) : OptionalLong.empty();
		return new Obstacle(end,
				row.has("gap_reason") ? new Gap(Gap.Reason.valueOf(row.text("gap_reason")), missed, end) : null,
				failure);
	}

	private static <T> Map<String, List<T>> byName(Results results, Row.Reader<T> reader) throws SQLException {
		return results.list((row) -> Map.entry(row.text("name"), reader.read(row)))
			.stream()
			.collect(Collectors.groupingBy(Map.Entry::getKey,
					Collectors.mapping(Map.Entry::getValue, Collectors.toUnmodifiableList())));
	}

}
