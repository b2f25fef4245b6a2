package dev.fastbus.mysql;

import java.security.SecureRandom;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;

import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.jdbc.Work;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The staging table. Units go in on the caller's connection, and are moved out on
 * fastbus's own. The rules are in the migration {@code V2__staging.sql}.
 */
final class MySqlStaging implements JdbcStaging {

	private static final Logger logger = LoggerFactory.getLogger(MySqlStaging.class);

	// Unlike a seeded one, it differs in processes restored from one checkpoint.
	private static final SecureRandom RANDOM = new SecureRandom();

	private static final String REFUSAL = "a constraint or trigger of its table";

	// The server has no id to offer, and nothing to tell by one.
	private static final long ANY_TRANSACTION = 1;

	private final MySqlDatabase database;

	private final Poller poller;

	private final AtomicBoolean denialReported = new AtomicBoolean();

	private volatile Home home = new Home("", Long.MAX_VALUE);

	MySqlStaging(MySqlDatabase database, Poller poller) {
		this.database = database;
		this.poller = poller;
	}

	@Override
	public boolean accepts(CallerConnection caller) {
		return caller instanceof MySqlCallerConnection;
	}

	// A failed statement leaves the transaction as it was, so staging is simply tried.
	@Override
	public ServerTransaction describe(CallerConnection caller) {
		return on(caller, (sql) -> {
			((MySqlCallerConnection) caller).watchForCommit();
			return new ServerTransaction(Server.identity(sql), null, ANY_TRANSACTION, true);
		});
	}

	@Override
	public boolean isHere(ServerTransaction transaction, Deadline deadline) {
		if (transaction.database().equals(this.home.database())) {
			return true;
		}
		Home current = this.database.jdbc()
			.call(ConnectionPurpose.READ, deadline,
					(session) -> new Home(Server.identity(session.sql()), session.sql().maxPacket()));
		this.home = current;
		return transaction.database().equals(current.database());
	}

	@Override
	public Ref stage(CallerConnection caller, List<LogMessage> messages, @Nullable String key, Duration window) {
		long token = RANDOM.nextLong();
		return new Ref(insert(caller, token, messages, key, window), token);
	}

	@Override
	public boolean stageInternal(CallerConnection caller, LogMessage message) {
		try {
			insert(caller, null, List.of(message), null, Duration.ZERO);
			return true;
		}
		catch (LogException ex) {
			int code = SqlErrors.code(ex);
			if (ex.kind().isRetryable() && code != SqlErrors.READ_ONLY_TRANSACTION) {
				throw ex;
			}
			if (SqlErrors.DENIED.contains(code) && this.denialReported.compareAndSet(false, true)) {
				logger.warn("Evictions are sent after their transactions, not in them: {}", ex.getMessage());
			}
			return false;
		}
	}

	private long insert(CallerConnection caller, @Nullable Long token, List<LogMessage> messages, @Nullable String key,
			Duration window) {
		EncodedBatch batch = EncodedBatch.of(messages, true);
		return on(caller,
				(sql) -> sql.call("stage", (results) -> results.row().number("id"), token,
						(key != null) ? Appends.digest(key) : null, window, messages.size(), batch.weight(),
						batch.channels(), batch.offsets(), batch.body()));
	}

	@Override
	public TransactionStatus statusOf(ServerTransaction transaction, Deadline deadline) {
		return TransactionStatus.UNKNOWABLE;
	}

	@Override
	public Step move(int maxMessages, long maxBytes, List<Ref> settled, Deadline deadline) {
		return this.database.jdbc()
			.call(ConnectionPurpose.UPKEEP, deadline, (session) -> session.write("move_staged", deadline, (results) -> {
				this.home = new Home(session.database(), session.sql().maxPacket());
				Row row = results.row();
				if (row.number("units") > 0) {
					this.poller.appended();
				}
				return new Step(row.flag("more"), row.count("refused"), row.flag("refused") ? REFUSAL : null);
			}, maxMessages, maxBytes, json(settled)));
	}

	@Override
	public Map<Ref, MoveResult> results(List<Ref> units, Deadline deadline) {
		return this.database
			.write(ConnectionPurpose.UPKEEP, deadline, "staged_results",
					(results) -> results.list((row) -> Map.entry(units.get(row.count("place") - 1), result(row))),
					json(units))
			.stream()
			.collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
	}

	@Override
	public boolean purge(Deadline deadline) {
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "purge_staged",
				(results) -> results.row().flag("more"), Instant.now());
	}

	private static MoveResult result(Row row) throws SQLException {
		if (row.has("sequence")) {
			return new MoveResult.Moved(row.position(), row.flag("repeated"));
		}
		return row.flag("known") ? new MoveResult.Refused(REFUSAL) : new MoveResult.Missing();
	}

	private static @Nullable String json(List<Ref> units) {
		return Sql.json(units, (unit) -> List.of(unit.id(), unit.token()));
	}

	private <T> T on(CallerConnection caller, Work<Sql, T> work) {
		try {
			return work.run(new Sql(caller.connection(), this.database.prefix(), this.home.maxPacket()));
		}
		catch (SQLException ex) {
			throw SqlErrors.translate(ex, caller.isAlive());
		}
	}

	/** Where the log was last seen. */
	private record Home(String database, long maxPacket) {
	}

}
