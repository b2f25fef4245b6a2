package dev.fastbus.postgres;

import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletionStage;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;

/**
 * The log in PostgreSQL. Each call is one autocommitted call of a SQL function, so no
 * lock is held across a round trip. The functions, and with them the log's rules, are in
 * the migration {@code V1__log.sql}.
 */
public final class PostgresMessageLog implements MessageLog, LogTrimmer {

	private final PostgresDatabase database;

	public PostgresMessageLog(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		if (append.messages().isEmpty() == (append.notice() == null)) {
			throw new IllegalArgumentException("A batch must have either messages or a notice");
		}
		EncodedBatch batch = new EncodedBatch(append.messages());
		return this.database.call(ConnectionPurpose.WRITE, deadline,
				(session) -> Appends.append(session, append, batch, deadline));
	}

	@Override
	public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		return this.database.call(ConnectionPurpose.WRITE, deadline,
				(session) -> Appends.fence(session, writer, generation, permanent, deadline));
	}

	@Override
	public Page read(Read read, Deadline deadline) {
		return this.database.call(read.live() ? ConnectionPurpose.LIVE : ConnectionPurpose.REPLAY, deadline,
				(session) -> Reads.read(session, read));
	}

	@Override
	public LogRange range(Deadline deadline) {
		return this.database.call(ConnectionPurpose.READ, deadline, Reads::range);
	}

	@Override
	public Seek seek(Instant time, Deadline deadline) {
		return this.database.call(ConnectionPurpose.READ, deadline, (session) -> Reads.seek(session, time));
	}

	@Override
	public Watch watch(Runnable hint) {
		return this.database.watch(hint);
	}

	@Override
	public CompletionStage<Position> ready() {
		return this.database.ready();
	}

	@Override
	public Step trim(Limits limits, Deadline deadline) {
		Duration maxAge = limits.maxAge();
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow(
						"SELECT * FROM ${schema}.trim_beyond(?, ${schema}.age_sparing(?, ?), ?, ?)",
						(row) -> new Step(row.getLong("entries"), row.getLong("bytes"), row.getBoolean("more")),
						PostgresDatabase.lockTimeoutMillis(deadline),
						(maxAge != null) ? Appends.intervalMillis(maxAge) : null, limits.ageThrough(),
						limits.maxBytes(), limits.through()));
	}

	@Override
	public StoredLimits storedLimits(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, RetentionRow::read);
	}

	@Override
	public StoredLimits storeLimits(StoredLimits limits, Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> RetentionRow.update(session, limits));
	}

	@Override
	public boolean purge(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow("SELECT ${schema}.purge()", (row) -> row.getBoolean(1)));
	}

	@Override
	public Instant now(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session
			.queryRow("SELECT clock_timestamp()", (row) -> row.getObject(1, OffsetDateTime.class).toInstant()));
	}

	@Override
	public boolean redate(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow("SELECT ${schema}.redate_if_ahead()", (row) -> row.getBoolean(1)));
	}

	@Override
	public boolean index(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow("SELECT ${schema}.index_channels()", (row) -> row.getBoolean(1)));
	}

	@Override
	public Optional<Footprint> footprint(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session
			.queryRow("SELECT * FROM ${schema}.footprint() WHERE " + Session.ON_PRIMARY, (row) -> {
				String horizon = row.getString("horizon");
				return Optional.of(new Footprint(row.getLong("disk_bytes"), row.getLong("retained_bytes"),
						row.getLong("trimmed_bytes"),
						(horizon != null) ? new Snapshot(horizon, row.getString("holder")) : null));
			}));
	}

	/**
	 * Vacuums, because autovacuum comes by once a minute at best and the log can grow by
	 * gigabytes in that time. For a role that doesn't own the table it does nothing.
	 */
	@Override
	public void reclaim(Deadline deadline) {
		this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.command("VACUUM (SKIP_LOCKED, TRUNCATE false) ${schema}.batch"));
	}

}
