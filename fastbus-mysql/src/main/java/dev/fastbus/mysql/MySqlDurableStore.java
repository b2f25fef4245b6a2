package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The partitions and leases of durable listeners. The procedures are in the migration
 * {@code V3__durable_listeners.sql}.
 */
final class MySqlDurableStore implements DurableStore {

	private final MySqlDatabase database;

	private final StalledOwners stalledOwners = new StalledOwners();

	MySqlDurableStore(MySqlDatabase database) {
		this.database = database;
	}

	/** Writes advances for the procedures, in the order in which all lock partitions. */
	static @Nullable String json(List<Advance> advances) {
		return Sql.json(advances.stream().sorted(Comparator.comparingInt(Advance::partition)).toList(),
				(each) -> List.of(each.partition(), each.lease().token(), each.from().sequence(), each.from().batchId(),
						each.to().sequence(), each.to().batchId()));
	}

	static Set<Integer> moved(Results results) throws SQLException {
		return Stream.of(results.row().text("moved").split(",", -1))
			.skip(1)
			.map(Integer::valueOf)
			.collect(Collectors.toUnmodifiableSet());
	}

	private static String names(Stream<String> names) {
		return names.collect(Collectors.joining("\n", "\n", "\n"));
	}

	@Override
	public void create(String name, String pattern, Position position, Deadline deadline) {
		write(deadline, "create_listener", Results.IGNORED, name, pattern, position.sequence(), position.batchId());
	}

	@Override
	public void declare(String name, int partitions, Deadline deadline) {
		ask(deadline, "steer_listener", name, partitions, null);
	}

	@Override
	public List<Entry> renew(Member member, Map<String, Boolean> accepting, Deadline deadline) {
		return this.database.jdbc().call(ConnectionPurpose.DURABLE, deadline, (session) -> {
			List<Long> stalled = new ArrayList<>();
			List<Entry> entries = session.write("renew_listeners", deadline, (results) -> {
				stalled.addAll(StalledOwners.read(results));
				return ListenerRows.entries(results);
			}, member.id(), member.label(), member.since(), member.lease(), names(accepting.keySet().stream()),
					names(accepting.entrySet().stream().filter(Map.Entry::getValue).map(Map.Entry::getKey)));
			this.stalledOwners.end(session.sql(), stalled);
			return entries;
		});
	}

	@Override
	public void leave(String name, UUID member, Deadline deadline) {
		this.database.run(ConnectionPurpose.DURABLE, deadline, "DELETE FROM ${prefix}_lease WHERE name = ? AND id = ?",
				Results.IGNORED, name, member);
	}

	@Override
	public List<Partition> claim(ClaimRequest request, Deadline deadline) {
		Lease lease = request.lease();
		List<Partition> after = write(deadline, "claim_partitions", (results) -> results.list(ListenerRows::partition),
				lease.name(), request.pattern(), request.member(), lease.token(), request.head(),
				Sql.json(request.seen().entrySet(), (seen) -> List.of(seen.getKey(), seen.getValue())));
		return after.stream().filter((each) -> each.token().equals(lease.token())).toList();
	}

	@Override
	public void release(String name, Map<Integer, UUID> tokens, @Nullable Obstacle obstacle,
			Map<Integer, Position> saved, Deadline deadline) {
		String held = Sql.json(tokens.entrySet(), (token) -> {
			Position at = (obstacle != null) ? saved.get(token.getKey()) : null;
			return List.of(token.getKey(), token.getValue(), (at != null) ? at.sequence() : -1L,
					(at != null) ? at.batchId() : 0L);
		});
		Obstacle next = (obstacle != null) ? obstacle : new Obstacle(null, null, null);
		Gap gap = next.gap();
		Position end = next.end();
		write(deadline, "release_partitions", Results.IGNORED, name, held, next.failure(),
				(gap != null) ? gap.reason().name() : null,
				(gap != null && gap.missed().isPresent()) ? gap.missed().getAsLong() : null,
				(end != null) ? end.sequence() : null, (end != null) ? end.batchId() : null);
	}

	@Override
	public Set<Integer> advance(List<Advance> advances, Deadline deadline) {
		Lease lease = advances.get(0).lease();
		return write(deadline, "advance_alone", MySqlDurableStore::moved, lease.name(), lease.duration(),
				json(advances));
	}

	@Override
	public boolean repartition(String name, Deadline deadline) {
		return ask(deadline, "repartition", name);
	}

	@Override
	public boolean move(String name, Position position, Deadline deadline) {
		return ask(deadline, "move_listener", name, position.sequence(), position.batchId());
	}

	@Override
	public int restart(String name, @Nullable Long skip, Deadline deadline) {
		return write(deadline, "restart_listener", (results) -> results.row().count("restarted"), name, skip);
	}

	@Override
	public boolean setPaused(String name, boolean paused, Deadline deadline) {
		return ask(deadline, "steer_listener", name, null, paused);
	}

	@Override
	public boolean delete(String name, Deadline deadline) {
		return ask(deadline, "delete_listener", name);
	}

	@Override
	public @Nullable Entry find(String name, Deadline deadline) {
		return describe(names(Stream.of(name)), deadline).stream()
			.filter((entry) -> entry.name().equals(name))
			.findFirst()
			.orElse(null);
	}

	@Override
	public List<Entry> list(Deadline deadline) {
		return describe(null, deadline);
	}

	@Override
	public List<Backlog> backlogs(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, "backlogs",
				(results) -> results.list((row) -> new Backlog(row.text("name"), row.number("sequence"),
						row.number("entries"), row.number("bytes"), row.duration("age"), row.flag("overtaken"))));
	}

	@Override
	public DeadLetterStore deadLetters() {
		return new MySqlDeadLetters(this.database);
	}

	private List<Entry> describe(@Nullable String names, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline, "describe", ListenerRows::entries,
				new @Nullable Object[] { names });
	}

	private boolean ask(Deadline deadline, String procedure, @Nullable Object... parameters) {
		return write(deadline, procedure, (results) -> results.row().flag("done"), parameters);
	}

	private <T> T write(Deadline deadline, String procedure, Results.Reader<T> reader, @Nullable Object... parameters) {
		return this.database.write(ConnectionPurpose.DURABLE, deadline, procedure, reader, parameters);
	}

}
