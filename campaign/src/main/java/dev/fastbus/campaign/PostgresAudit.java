package dev.fastbus.campaign;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Prices;
import dev.fastbus.testbed.TestDatabase;

/**
 * The campaign's own tables. A trigger copies the ids of every batch, because retention
 * trims the log. The copy commits and replicates with its batch.
 */
record PostgresAudit(TestDatabase database) implements Audit {

	@Override
	public void createTables() {
		this.database.execute("""
				CREATE SCHEMA campaign;
				CREATE TABLE campaign.audit (first bigint PRIMARY KEY, id bigint, ids bytea, notice text);
				ALTER TABLE campaign.audit ALTER ids SET STORAGE EXTERNAL;
				CREATE TABLE campaign.business (id bigint);
				CREATE TABLE campaign.barrier (at timestamptz);
				CREATE TABLE campaign.price (key int PRIMARY KEY, value bigint, version bigint);
				INSERT INTO campaign.price SELECT key, key, 0 FROM generate_series(0, %d) key;
				CREATE TABLE campaign.price_history AS SELECT value, version FROM campaign.price;
				CREATE TABLE campaign.ledger (
				    number bigserial PRIMARY KEY, kind text, id bigint, sequence bigint, batch bigint);
				CREATE TABLE campaign.keyed (LIKE campaign.ledger INCLUDING ALL);
				CREATE FUNCTION campaign.hold_commits() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1)';
				CREATE FUNCTION campaign.await_commit() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN
				    PERFORM pg_advisory_xact_lock_shared(1);
				    RETURN NULL;
				END $$;
				CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON campaign.business INITIALLY DEFERRED
				    FOR EACH ROW EXECUTE FUNCTION campaign.await_commit()""".formatted(Prices.KEYS - 1));
	}

	@Override
	public void watchLog() {
		this.database.execute(PostgresInternals.COPY_BATCHES);
	}

	@Override
	public long head() {
		return this.database.queryLong(PostgresInternals.HEAD);
	}

	@Override
	public long ledgerHead() {
		return this.database
			.queryLong("SELECT coalesce((SELECT sequence FROM campaign.ledger ORDER BY number DESC LIMIT 1), 0)");
	}

	@Override
	public boolean durableListenerHasPassed(long sequence) {
		return this.database.queryLong(PostgresInternals.DURABLE_POSITION) >= sequence;
	}

	@Override
	public boolean stagingIsEmpty() {
		return this.database.queryLong(PostgresInternals.STAGED_COUNT) == 0;
	}

	@Override
	public List<Batch> batchesAfter(long sequence) {
		return query("SELECT first, id, ids, notice FROM campaign.audit WHERE first > " + sequence + " ORDER BY first",
				(row) -> {
					byte[] body = row.getBytes(3);
					long[] ids = new long[body.length / Long.BYTES];
					ByteBuffer.wrap(body).asLongBuffer().get(ids);
					String notice = row.getString(4);
					return new Batch(row.getLong(1), row.getLong(2), ids,
							(notice != null) ? notice.lines().collect(Collectors.toSet()) : Set.of());
				});
	}

	Set<Long> committed() {
		return new HashSet<>(query("SELECT id FROM campaign.business", (row) -> row.getLong(1)));
	}

	/** Returns the place of each committed price among those of its key. */
	Map<Long, Long> priceVersions() {
		return query("SELECT value, version FROM campaign.price_history",
				(row) -> Map.entry(row.getLong(1), row.getLong(2)))
			.stream()
			.collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
	}

	@Override
	public boolean hasPartitions() {
		return this.database.queryLong(PostgresInternals.KEYED_LISTENERS) > 0;
	}

	@Override
	public List<Long> partitionsOfEachOwner() {
		return query(PostgresInternals.KEYED_SHARES, (row) -> row.getLong(1));
	}

	/** Returns what a durable listener wrote to its table, and where it then stood. */
	List<Event> ledger(String table, long caughtUpTo) {
		List<Event> events = query("SELECT kind, id, sequence, batch FROM campaign." + table + " ORDER BY number",
				(row) -> new Event(Event.Kind.valueOf(row.getString(1)), row.getLong(2), row.getLong(3), row.getLong(4),
						1));
		events.add(new Event(Event.Kind.CAUGHT_UP, 0, caughtUpTo, 0, 1));
		return events;
	}

	private <T> List<T> query(String sql, RowReader<T> reader) {
		try (Connection connection = this.database.connect(); Statement statement = connection.createStatement()) {
			connection.setAutoCommit(false);
			statement.setFetchSize(2_000);
			List<T> result = new ArrayList<>();
			try (ResultSet rows = statement.executeQuery(sql)) {
				while (rows.next()) {
					result.add(reader.read(rows));
				}
			}
			return result;
		}
		catch (SQLException ex) {
			throw new IllegalStateException(sql, ex);
		}
	}

	private interface RowReader<T> {

		T read(ResultSet row) throws SQLException;

	}

}
