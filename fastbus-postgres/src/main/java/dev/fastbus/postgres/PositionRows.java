package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Progress;
import org.jspecify.annotations.Nullable;

import static dev.fastbus.postgres.PostgresDurableStore.array;

/**
 * The statement that saves positions. It remembers where each partition's row was left,
 * so that the next save needn't pass the versions that an old snapshot keeps. A wrong
 * place costs only that search.
 */
final class PositionRows {

	static final String ADVANCE = "SELECT * FROM ${schema}.advance_partitions_at(?, ?, ?::integer[], ?::uuid[], "
			+ "?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint, ?::bigint, ?::text[])";

	// Listeners may come and go.
	private static final int MAX_PLACES = 10_000;

	private final Map<Key, String> places = new ConcurrentHashMap<>();

	@Nullable Object[] parameters(Progress progress) {
		List<Advance> sorted = progress.advances()
			.stream()
			.sorted(Comparator.comparingInt(Advance::partition))
			.toList();
		Lease lease = sorted.get(0).lease();
		Position letter = progress.retried();
		return new Object[] { lease.name(), lease.duration().toMillis(), array(sorted, Advance::partition),
				array(sorted, (each) -> each.lease().token()), array(sorted, (each) -> each.from().sequence()),
				array(sorted, (each) -> each.from().batchId()), array(sorted, (each) -> each.to().sequence()),
				array(sorted, (each) -> each.to().batchId()), (letter != null) ? letter.sequence() : null,
				(letter != null) ? letter.batchId() : null,
				array(sorted, (each) -> this.places.getOrDefault(new Key(lease.name(), each.partition()), "NULL")) };
	}

	/** Reads which partitions were moved. */
	Set<Integer> advanced(Progress progress, ResultSet row) throws SQLException {
		Integer[] moved = (Integer[]) row.getArray("moved").getArray();
		String[] rows = (String[]) row.getArray("rows").getArray();
		if (this.places.size() > MAX_PLACES) {
			this.places.clear();
		}
		String listener = progress.advances().get(0).lease().name();
		for (int i = 0; i < moved.length; i++) {
			this.places.put(new Key(listener, moved[i]), '"' + rows[i] + '"');
		}
		return Set.of(moved);
	}

	private record Key(String listener, int partition) {

	}

}
