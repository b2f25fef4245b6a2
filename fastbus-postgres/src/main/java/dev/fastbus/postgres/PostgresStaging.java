package dev.fastbus.postgres;

import java.security.SecureRandom;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The staging table. Units go in on the caller's connection, and are moved out on
 * fastbus's own. The rules are in the migration {@code V3__staging.sql}.
 */
final class PostgresStaging implements JdbcStaging {

	// URLs differ for one database, and a restored copy has its original's identifiers.
	// The microsecond at which a server started is its own, and also shows a restart.
	private static final String IDENTITY = "(extract(epoch FROM pg_catalog.pg_postmaster_start_time()) "
			+ "|| '/' || pg_catalog.current_database())";

	// When a backend crashes, the server recovers without a restart, and gives out again
	// the ids that left no trace. Each recovery ends further on in the WAL than the last.
	// Any role may ask where, except on Aurora, which has no such function to offer.
	private static final String RECOVERY = "(CASE WHEN pg_catalog.to_regproc('aurora_version') IS NULL "
			+ "THEN coalesce(pg_catalog.pg_last_wal_replay_lsn()::text, '') END)";

	// Only a warning says that a commit gave up on its synchronous standby.
	private static final String SHOW_WARNINGS = "CASE WHEN pg_catalog.current_setting('client_min_messages') = 'error' "
			+ "THEN pg_catalog.set_config('client_min_messages', 'warning', true) END";

	// By the catalogue, since naming a table that is absent or forbidden aborts the
	// transaction.
	private static final String MAY_STAGE = "EXISTS (SELECT FROM pg_catalog.pg_class c "
			+ "JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relname = 'staged' AND n.nspname = ? "
			+ "AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'INSERT'))";

	private static final String DESCRIBE = "SELECT " + IDENTITY + ", " + RECOVERY
			+ ", CASE WHEN NOT pg_catalog.current_setting('transaction_read_only')::boolean "
			+ "THEN pg_catalog.txid_current() END, " + MAY_STAGE + ", " + SHOW_WARNINGS;

	private static final String SAME_HISTORY = IDENTITY + " = ? AND " + RECOVERY + " = ?::text";

	private static final String STATUS = "SELECT CASE WHEN " + SAME_HISTORY + " THEN pg_catalog.txid_status(?) END, "
			+ "pg_catalog.current_setting('synchronous_standby_names') <> ''";

	// A standby that has this write has every earlier commit. No unit has a negative id,
	// and the row is purged as a receipt that nobody came for.
	private static final String REPLICATE = "INSERT INTO ${schema}.staged_receipt (id, token) SELECT ?, 0 WHERE "
			+ SAME_HISTORY;

	// Unlike a seeded one, it differs in processes restored from one checkpoint.
	private static final SecureRandom RANDOM = new SecureRandom();

	private static final String STAGE = "INSERT INTO ${schema}.staged "
			+ "(token, channels, ends, body, headers, lifetimes, key, key_window_ms) "
			+ "VALUES (?, ?::text[], ?, ?, ?::text[], ?::bigint[], ?::text, ?) RETURNING id";

	private static final String STAGE_INTERNAL = "INSERT INTO ${schema}.staged (channels, ends, body, headers, lifetimes) "
			+ "VALUES (ARRAY[?::text], ?, ?, ?::text[], ?::bigint[]) RETURNING true";

	private static final String MOVE = "SELECT *, " + IDENTITY
			+ " AS identity FROM ${schema}.move_staged(?, ?, ?, ?, ?) WHERE " + Session.ON_PRIMARY;

	private static final int BUFFER_SIZE = 1024;

	private final PostgresDatabase database;

	private volatile String identity = "";

	PostgresStaging(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public boolean accepts(CallerConnection caller) {
		return caller instanceof PostgresCallerConnection;
	}

	@Override
	public ServerTransaction describe(CallerConnection caller) {
		return queryRow(caller, DESCRIBE,
				(row) -> new ServerTransaction(row.getString(1), row.getString(2), row.getLong(3), row.getBoolean(4)),
				this.database.schema().name());
	}

	@Override
	public boolean isHere(ServerTransaction transaction, Deadline deadline) {
		if (transaction.database().equals(this.identity)) {
			return true;
		}
		String current = this.database.call(ConnectionPurpose.READ, deadline,
				(session) -> session.queryRow("SELECT " + IDENTITY, (row) -> row.getString(1)));
		this.identity = current;
		return transaction.database().equals(current);
	}

	@Override
	public Ref stage(CallerConnection caller, List<LogMessage> messages, @Nullable String key, Duration window) {
		EncodedBatch batch = new EncodedBatch(messages.stream().map(OriginHeader::add).toList());
		try {
			ServerEncoding.requireUnchanged(caller.connection(),
					() -> ServerEncoding.textOf(batch, Stream.ofNullable(key)));
		}
		catch (SQLException ex) {
			throw SqlErrors.translate(ex, SqlErrors.Phase.SENT, caller.isAlive());
		}
		long token = RANDOM.nextLong();
		return queryRow(caller, STAGE, (row) -> new Ref(row.getLong(1), token), token,
				messages.stream().map(LogMessage::channel).toArray(String[]::new), batch.ends(),
				batch.body(new byte[BUFFER_SIZE]), batch.headers(), batch.lifetimes(), key,
				Appends.intervalMillis(window));
	}

	@Override
	public boolean stageInternal(CallerConnection caller, LogMessage message) {
		EncodedBatch batch = new EncodedBatch(List.of(OriginHeader.add(message)));
		return queryRow(caller, STAGE_INTERNAL, (row) -> true, message.channel(), batch.ends(), message.payload(),
				batch.headers(), batch.lifetimes());
	}

	@Override
	public TransactionStatus statusOf(ServerTransaction transaction, Deadline deadline) {
		TransactionStatus status = this.database.call(ConnectionPurpose.READ, deadline,
				(session) -> session.queryRow(STATUS, PostgresStaging::status, transaction.database(),
						transaction.recovery(), transaction.id()));
		return (status == TransactionStatus.UNREPLICATED) ? replicate(transaction, deadline) : status;
	}

	private static TransactionStatus status(ResultSet row) throws SQLException {
		return switch (String.valueOf(row.getString(1))) {
			case "committed" -> row.getBoolean(2) ? TransactionStatus.UNREPLICATED : TransactionStatus.COMMITTED;
			case "aborted" -> TransactionStatus.ABORTED;
			case "in progress" -> TransactionStatus.IN_PROGRESS;
			default -> TransactionStatus.UNKNOWABLE;
		};
	}

	private TransactionStatus replicate(ServerTransaction transaction, Deadline deadline) {
		try {
			long written = this.database.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session.update(REPLICATE,
					RANDOM.nextLong() | Long.MIN_VALUE, transaction.database(), transaction.recovery()));
			return (written > 0) ? TransactionStatus.COMMITTED : TransactionStatus.UNREPLICATED;
		}
		catch (LogException ex) {
			return TransactionStatus.UNREPLICATED;
		}
	}

	@Override
	public Step move(int maxMessages, long maxBytes, List<Ref> settled, Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session.queryRow(MOVE, (row) -> {
			this.identity = row.getString("identity");
			return new Step(row.getBoolean("more"), row.getInt("refused"), row.getString("refusal"));
		}, PostgresDatabase.lockTimeoutMillis(deadline), maxMessages, maxBytes, ids(settled), tokens(settled)));
	}

	@Override
	public Map<Ref, MoveResult> results(List<Ref> units, Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session
			.query("SELECT * FROM ${schema}.staged_fates(?, ?)" + Session.REPLICATED, (rows) -> {
				Map<Ref, MoveResult> results = new HashMap<>();
				while (rows.next()) {
					results.put(units.get(rows.getInt("place") - 1), result(rows));
				}
				return results;
			}, ids(units), tokens(units)));
	}

	@Override
	public boolean purge(Deadline deadline) {
		// A database whose clock has jumped ahead would take every row for old.
		String sql = "SELECT CASE WHEN now() < to_timestamp(?) + interval '12 hours' THEN ${schema}.purge_staged() END";
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow(sql, (row) -> row.getBoolean(1), System.currentTimeMillis() / 1000));
	}

	private static MoveResult result(ResultSet row) throws SQLException {
		if (row.getObject("sequence") != null) {
			return new MoveResult.Moved(Reads.position(row), row.getBoolean("duplicate"));
		}
		String refusal = row.getString("refusal");
		return (refusal != null) ? new MoveResult.Refused(refusal) : new MoveResult.Missing();
	}

	private static long[] ids(List<Ref> units) {
		return units.stream().mapToLong(Ref::id).toArray();
	}

	private static long[] tokens(List<Ref> units) {
		return units.stream().mapToLong(Ref::token).toArray();
	}

	private <T> T queryRow(CallerConnection caller, String sql, Session.Reader<T> reader,
			@Nullable Object... parameters) {
		try (PreparedStatement statement = caller.connection().prepareStatement(this.database.schema().qualify(sql))) {
			for (int i = 0; i < parameters.length; i++) {
				statement.setObject(i + 1, parameters[i]);
			}
			try (ResultSet row = statement.executeQuery()) {
				row.next();
				return reader.read(row);
			}
		}
		catch (SQLException ex) {
			throw SqlErrors.translate(ex, SqlErrors.Phase.SENT, caller.isAlive());
		}
	}

}
