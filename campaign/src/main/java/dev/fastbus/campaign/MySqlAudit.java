package dev.fastbus.campaign;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Prices;
import dev.fastbus.testbed.MySqlTestDatabase;

/**
 * The campaign's own tables in MariaDB. A trigger copies every batch, because retention
 * trims the log. The copy commits and replicates with its batch.
 *
 * @param database holds both the bus and these tables
 */
record MySqlAudit(MySqlTestDatabase database) implements Audit {

	@Override
	public void createTables() {
		this.database.execute(
				"CREATE TABLE audit (first BIGINT PRIMARY KEY, id BIGINT, notice BOOLEAN, channels LONGBLOB, body LONGBLOB)",
				"CREATE TABLE business (id BIGINT)", "CREATE TABLE barrier (id INT)",
				"CREATE TABLE price (`key` INT PRIMARY KEY, value BIGINT, version BIGINT)",
				"INSERT INTO price SELECT seq, seq, 0 FROM seq_0_to_" + (Prices.KEYS - 1),
				"CREATE TABLE price_history AS SELECT value, version FROM price",
				"CREATE TRIGGER history AFTER UPDATE ON price FOR EACH ROW INSERT INTO price_history VALUES (NEW.value, NEW.version)",
				"CREATE TABLE ledger (number BIGINT AUTO_INCREMENT PRIMARY KEY, kind VARCHAR(40), id BIGINT, sequence BIGINT, batch BIGINT)",
				"CREATE TABLE keyed LIKE ledger");
	}

	@Override
	public void watchLog() {
		this.database.execute(MySqlInternals.COPY_BATCHES);
	}

	@Override
	public long head() {
		return this.database.queryLong(MySqlInternals.HEAD);
	}

	@Override
	public long ledgerHead() {
		return this.database
			.queryLong("SELECT COALESCE((SELECT sequence FROM ledger ORDER BY number DESC LIMIT 1), 0)");
	}

	@Override
	public boolean durableListenerHasPassed(long sequence) {
		return this.database.queryLong(MySqlInternals.DURABLE_POSITION) >= sequence;
	}

	@Override
	public boolean stagingIsEmpty() {
		return this.database.queryLong(MySqlInternals.STAGED_COUNT) == 0;
	}

	@Override
	public List<Batch> batchesAfter(long sequence) {
		return this.database.query("SELECT * FROM audit WHERE first > " + sequence + " ORDER BY first",
				(row) -> MySqlInternals.batch(row.getLong(1), row.getLong(2), row.getBoolean(3), row.getBytes(4),
						row.getBytes(5)));
	}

	@Override
	public boolean hasPartitions() {
		return true;
	}

	@Override
	public List<Long> partitionsOfEachOwner() {
		return this.database.query(MySqlInternals.KEYED_SHARES, (row) -> row.getLong(1));
	}

	Set<Long> committed() {
		return new HashSet<>(this.database.query("SELECT id FROM business", (row) -> row.getLong(1)));
	}

	/** Returns the place of each committed price among those of its key. */
	Map<Long, Long> priceVersions() {
		return this.database
			.query("SELECT value, version FROM price_history", (row) -> Map.entry(row.getLong(1), row.getLong(2)))
			.stream()
			.collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
	}

	/** Returns what a durable listener wrote to its table, and where it then stood. */
	List<Event> ledger(String table, long caughtUpTo) {
		List<Event> events = this.database.query("SELECT kind, id, sequence, batch FROM " + table + " ORDER BY number",
				(row) -> new Event(Event.Kind.valueOf(row.getString(1)), row.getLong(2), row.getLong(3), row.getLong(4),
						1));
		events.add(new Event(Event.Kind.CAUGHT_UP, 0, caughtUpTo, 0, 1));
		return events;
	}

}
