package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link DurableStore} in the log's schema. Each call is one statement.
 */
public final class PostgresDurableStore implements DurableStore {

	static final String ADVANCE = "SELECT ${schema}.advance_listener(?, ?, ?, ?, ?, ?, ?)";

	private static final String RENEW = "UPDATE ${schema}.durable_lease "
			+ "SET expires_at = clock_timestamp() + ? * interval '1 ms', failure = ? WHERE name = ? AND token = ?";

	private final PostgresDatabase database;

	public PostgresDurableStore(PostgresDatabase database) {
		this.database = database;
	}

	static Object[] parameters(Advance advance) {
		Lease lease = advance.lease();
		return new Object[] { lease.name(), lease.token(), lease.duration().toMillis(), advance.from().sequence(),
				advance.from().batchId(), advance.to().sequence(), advance.to().batchId() };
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
	public @Nullable Entry acquire(Lease lease, String pattern, Deadline deadline) {
		Entry entry = first(select(deadline, "SELECT * FROM ${schema}.acquire_listener(?, ?, ?, ?)", lease.name(),
				lease.token(), lease.duration().toMillis(), pattern));
		if (entry != null && !entry.owned() && !entry.token().equals(lease.token())) {
			// The lease has run out, so only a lock on its row can have kept it from us.
			this.database.suspectStall();
		}
		return entry;
	}

	@Override
	public boolean renew(Lease lease, @Nullable String failure, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> session.update(RENEW,
				lease.duration().toMillis(), failure, lease.name(), lease.token()) > 0);
	}

	@Override
	public boolean advance(Advance advance, Deadline deadline) {
		return ask(deadline, ADVANCE, parameters(advance));
	}

	@Override
	public boolean move(String name, Position position, Deadline deadline) {
		return ask(deadline, "SELECT ${schema}.move_listener(?, ?, ?, ?)", PostgresDatabase.lockTimeoutMillis(deadline),
				name, position.sequence(), position.batchId());
	}

	@Override
	public boolean delete(String name, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> session
			.update("DELETE FROM ${schema}.durable_listener WHERE name = ?" + Session.REPLICATED, name) > 0);
	}

	@Override
	public @Nullable Entry find(String name, Deadline deadline) {
		return first(
				select(deadline, "SELECT * FROM ${schema}.listener WHERE name = ? AND " + Session.ON_PRIMARY, name));
	}

	@Override
	public List<Entry> list(Deadline deadline) {
		return select(deadline, "SELECT * FROM ${schema}.listener WHERE " + Session.ON_PRIMARY + " ORDER BY name");
	}

	private boolean ask(Deadline deadline, String sql, Object... parameters) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.queryRow(sql, (row) -> row.getBoolean(1), parameters));
	}

	private List<Entry> select(Deadline deadline, String sql, Object... parameters) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.query(sql, PostgresDurableStore::entries, parameters));
	}

	private static List<Entry> entries(ResultSet rows) throws SQLException {
		List<Entry> entries = new ArrayList<>();
		while (rows.next()) {
			entries.add(new Entry(rows.getString("name"), rows.getString("pattern"), Reads.position(rows),
					rows.getObject("token", UUID.class), rows.getBoolean("owned"), rows.getString("failure")));
		}
		return entries;
	}

	private static @Nullable Entry first(List<Entry> entries) {
		return entries.isEmpty() ? null : entries.get(0);
	}

}
