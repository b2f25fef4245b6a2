package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link DurableStore} in the log's schema. Each call is one statement.
 */
final class PostgresDurableStore implements DurableStore {

	private static final String STEER = "SELECT ${schema}.steer_listener(?, ?::integer, ?::boolean)"
			+ Session.REPLICATED;

	private static final String IN_ORDER = " ORDER BY name, number";

	private final PostgresDatabase database;

	private final DeadLetterStore deadLetters;

	private final PositionRows rows = new PositionRows();

	PostgresDurableStore(PostgresDatabase database) {
		this.database = database;
		this.deadLetters = new PostgresDeadLetters(database);
	}

	/** Returns the same positions, for the application's connections. */
	PostgresPositions positions() {
		return new PostgresPositions(this.database.schema(), this.rows);
	}

	// As text, which any wrapper around the driver passes on. Nothing is escaped.
	static <T> String array(Collection<T> items, Function<T, Object> element) {
		return items.stream().map(element).map(Object::toString).collect(Collectors.joining(",", "{", "}"));
	}

	@Override
	public void create(String name, String pattern, Position position, Deadline deadline) {
		this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> {
			ServerEncoding.requireUnchanged(session.connection(), () -> name + pattern);
			return session.query("SELECT ${schema}.create_listener(?, ?, ?, ?)" + Session.REPLICATED, ResultSet::next,
					name, pattern, position.sequence(), position.batchId());
		});
	}

	@Override
	public void declare(String name, int partitions, Deadline deadline) {
		ask(deadline, STEER, name, partitions, null);
	}

	@Override
	public List<Entry> renew(Member member, Map<String, Boolean> accepting, Deadline deadline) {
		List<String> names = List.copyOf(accepting.keySet());
		return query(deadline,
				"SELECT * FROM ${schema}.renew_listeners(?, ?, ?, ?, ?::text[], ?::boolean[])" + IN_ORDER,
				ListenerRows::entries, member.id(), member.label(), member.since().toEpochMilli(),
				member.lease().toMillis(), names.toArray(String[]::new),
				array(names, (name) -> accepting.getOrDefault(name, false)));
	}

	@Override
	public void leave(String name, UUID member, Deadline deadline) {
		this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> session
			.update("DELETE FROM ${schema}.durable_member WHERE name = ? AND id = ?", name, member));
	}

	@Override
	public List<Partition> claim(ClaimRequest request, Deadline deadline) {
		Lease lease = request.lease();
		List<Map.Entry<Integer, UUID>> seen = List.copyOf(request.seen().entrySet());
		List<Partition> after = query(deadline,
				"SELECT * FROM ${schema}.claim_partitions(?, ?, ?, ?, ?, ?::integer[], ?::uuid[])" + IN_ORDER,
				ListenerRows::partitions, lease.name(), request.pattern(), request.member(), lease.token(),
				request.head(), array(seen, Map.Entry::getKey), array(seen, Map.Entry::getValue));
		if (after.stream()
			.anyMatch((each) -> !each.owned() && each.token().equals(request.seen().get(each.number())))) {
			// It is still free, so a lock on its row may have kept it from us.
			this.database.suspectStall();
		}
		return after.stream().filter((each) -> each.token().equals(lease.token())).toList();
	}

	@Override
	public void release(String name, Map<Integer, UUID> tokens, @Nullable Obstacle obstacle,
			Map<Integer, Position> saved, Deadline deadline) {
		List<Map.Entry<Integer, Position>> at = List.copyOf(saved.entrySet());
		List<Map.Entry<Integer, UUID>> held = List.copyOf(tokens.entrySet());
		Obstacle next = (obstacle != null) ? obstacle : new Obstacle(null, null, null);
		Gap gap = next.gap();
		Position end = next.end();
		query(deadline,
				"SELECT ${schema}.release_partitions(?, ?::integer[], ?::uuid[], ?::text, ?::text, ?::bigint, "
						+ "?::bigint, ?::bigint, ?::integer[], ?::bigint[], ?::bigint[])",
				ResultSet::next, name, array(held, Map.Entry::getKey), array(held, Map.Entry::getValue), next.failure(),
				(gap != null) ? gap.reason().name() : null,
				(gap != null && gap.missed().isPresent()) ? gap.missed().getAsLong() : null,
				(end != null) ? end.sequence() : null, (end != null) ? end.batchId() : null,
				array(at, Map.Entry::getKey), array(at, (each) -> each.getValue().sequence()),
				array(at, (each) -> each.getValue().batchId()));
	}

	@Override
	public Set<Integer> advance(List<Advance> advances, Deadline deadline) {
		Progress progress = new Progress(advances, null);
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.queryRow(PositionRows.ADVANCE, (row) -> this.rows.advanced(progress, row),
						this.rows.parameters(progress)));
	}

	@Override
	public boolean repartition(String name, Deadline deadline) {
		boolean done = ask(deadline, "SELECT ${schema}.repartition_listener(?)", name);
		if (!done) {
			this.database.suspectStall();
		}
		return done;
	}

	@Override
	public boolean move(String name, Position position, Deadline deadline) {
		return ask(deadline, "SELECT ${schema}.move_listener(?, ?, ?, ?)", PostgresDatabase.lockTimeoutMillis(deadline),
				name, position.sequence(), position.batchId());
	}

	@Override
	public int restart(String name, @Nullable Long skip, Deadline deadline) {
		return query(deadline, "SELECT ${schema}.restart_listener(?, ?, ?::bigint)",
				(row) -> row.next() ? row.getInt(1) : 0, PostgresDatabase.lockTimeoutMillis(deadline), name, skip);
	}

	@Override
	public boolean setPaused(String name, boolean paused, Deadline deadline) {
		return ask(deadline, STEER, name, null, paused);
	}

	@Override
	public boolean delete(String name, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> session
			.update("DELETE FROM ${schema}.durable_listener WHERE name = ?" + Session.REPLICATED, name) > 0);
	}

	@Override
	public @Nullable Entry find(String name, Deadline deadline) {
		List<Entry> found = entries(name, deadline);
		return found.isEmpty() ? null : found.get(0);
	}

	@Override
	public List<Entry> list(Deadline deadline) {
		return entries(null, deadline);
	}

	private List<Entry> entries(@Nullable String name, Deadline deadline) {
		return query(deadline,
				"SELECT * FROM ${schema}.listener_states(?::text) WHERE " + Session.ON_PRIMARY + IN_ORDER,
				ListenerRows::entries, name);
	}

	@Override
	public List<Backlog> backlogs(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.query(
						"SELECT * FROM ${schema}.listener_backlogs() WHERE " + Session.ON_PRIMARY + " ORDER BY name",
						ListenerRows::backlogs));
	}

	@Override
	public DeadLetterStore deadLetters() {
		return this.deadLetters;
	}

	private boolean ask(Deadline deadline, String sql, @Nullable Object... parameters) {
		return query(deadline, sql, (row) -> row.next() && row.getBoolean(1), parameters);
	}

	private <T> T query(Deadline deadline, String sql, Session.Reader<T> reader, @Nullable Object... parameters) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.query(sql, reader, parameters));
	}

}
