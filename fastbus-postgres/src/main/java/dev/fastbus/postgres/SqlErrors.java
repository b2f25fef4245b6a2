package dev.fastbus.postgres;

import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.Set;

import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLWarning;
import org.postgresql.util.ServerErrorMessage;

/**
 * Decides what a JDBC failure proves. Exception types are no guide, because pools and
 * Spring call almost no outage transient; the SQLSTATE and the phase reached are.
 */
final class SqlErrors {

	/** fastbus's own code for an answer from a server in recovery. */
	static final String STANDBY = "25F01";

	private static final String COMPLETION_UNKNOWN = "40003";

	// The server's own limits share class 54 with those that a message can exceed. Only
	// the routine tells them apart in every language: wraparound, a full NOTIFY queue, a
	// full table, and a trigger's RAISE, which has other codes for refusing a message.
	private static final Set<String> SERVER_LIMITS = Set.of("GetNewTransactionId", "GetNewMultiXactId",
			"PreCommit_Notify", "mdextend", "mdzeroextend", "ExtendBufferedRelShared", "exec_stmt_raise");

	private SqlErrors() {
	}

	static DatabaseSetupException notPostgres(String found, @Nullable Throwable cause) {
		return new DatabaseSetupException("fastbus needs PostgreSQL, but its data source is " + found + ".",
				"Point fastbus.datasource.url or spring.datasource.url at PostgreSQL, or set fastbus.enabled=false. "
						+ "For MySQL or MariaDB, add fastbus-mysql and set fastbus.store=mysql. A test can use fastbus.store=memory.",
				cause);
	}

	/**
	 * Fails if a commit stopped waiting for its synchronous standby, which the server
	 * reports as a success with a warning.
	 * @param warnings those of the statement or connection that committed
	 */
	static void requireReplicated(@Nullable SQLWarning warnings) throws SQLException {
		for (SQLWarning warning = warnings; warning != null; warning = warning.getNextWarning()) {
			if (warning instanceof PSQLWarning driver
					&& "SyncRepWaitForLSN".equals(driver.getServerErrorMessage().getRoutine())) {
				throw new SQLException("the wait for the synchronous standby was cancelled, so a failover may undo "
						+ "the commit; check that the standby is running", COMPLETION_UNKNOWN);
			}
		}
	}

	/** Fails for a standby, which may lack what this instance has already seen. */
	static void requirePrimary(boolean inRecovery) throws SQLException {
		if (inRecovery) {
			throw new SQLException("the server is a standby, whose answers may be behind; connect fastbus to the "
					+ "primary, or list every host in its URL", STANDBY);
		}
	}

	/**
	 * Classifies a failure.
	 * @param sqlState its code, or {@code null} if there was no answer
	 */
	static Kind classify(@Nullable String sqlState, Phase phase) {
		if (sqlState == null || sqlState.length() != 5) {
			return (phase == Phase.SENT) ? Kind.UNANSWERED : Kind.TRANSIENT;
		}
		String sqlClass = sqlState.substring(0, 2);
		if (phase == Phase.CONNECTING) {
			return switch (sqlClass) {
				case "0A", "22", "28", "3D", "42" -> Kind.PERMANENT;
				// The driver's code for a missing password or a TLS mode that cannot be
				// met.
				default -> sqlState.equals("08004") ? Kind.PERMANENT : Kind.TRANSIENT;
			};
		}
		return switch (sqlClass) {
			case "08" -> Kind.UNANSWERED;
			// A session can be ended between its commit and its reply.
			case "57" -> sqlState.equals("57014") ? Kind.TRANSIENT : Kind.UNANSWERED;
			case "40" -> sqlState.equals(COMPLETION_UNKNOWN) ? Kind.UNANSWERED : Kind.TRANSIENT;
			case "22", "23" -> Kind.CONTENT;
			case "P0" -> sqlState.equals("P0001") ? Kind.CONTENT : Kind.PERMANENT;
			// The code alone can't blame class 54 on a message.
			case "25", "26", "53", "54", "58" -> Kind.TRANSIENT;
			case "55" -> sqlState.equals("55000") ? Kind.PERMANENT : Kind.TRANSIENT;
			default -> Kind.PERMANENT;
		};
	}

	/**
	 * Translates a failure, leaving out whatever could quote a payload.
	 * @param sessionAlive whether the connection outlived it; the error that ends a
	 * session can come after a commit
	 */
	static LogException translate(SQLException failure, Phase phase, boolean sessionAlive) {
		ServerErrorMessage answer = serverMessage(failure);
		if (answer == null) {
			String state = sqlState(failure);
			boolean proven = phase == Phase.CONNECTING || STANDBY.equals(state);
			return new LogException(classify(proven ? state : null, phase),
					describe(state, failure.getMessage() + networkCause(failure)), failure);
		}
		String state = answer.getSQLState();
		String message = describe(state, (phase == Phase.SENT) ? withoutValues(answer) : answer.getMessage());
		boolean definite = sessionAlive || phase == Phase.CONNECTING;
		Kind kind = (sessionAlive && exceedsALimit(answer)) ? Kind.CONTENT : classify(definite ? state : null, phase);
		// The original's detail can hold the whole failing row.
		return new LogException(kind, message, new SQLException(message, state));
	}

	/** Returns the innermost SQLSTATE among a failure and its causes. */
	static @Nullable String sqlState(Throwable failure) {
		String state = null;
		for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
			if (cause instanceof SQLException sql && sql.getSQLState() != null) {
				state = sql.getSQLState();
			}
		}
		return state;
	}

	/** Tells whether a failure is the server's answer, rather than the driver's own. */
	static boolean isFromServer(SQLException failure) {
		return serverMessage(failure) != null;
	}

	private static boolean exceedsALimit(ServerErrorMessage answer) {
		return String.valueOf(answer.getSQLState()).startsWith("54")
				&& !SERVER_LIMITS.contains(String.valueOf(answer.getRoutine()));
	}

	private static @Nullable String withoutValues(ServerErrorMessage answer) {
		String state = String.valueOf(answer.getSQLState());
		if (state.equals(ServerEncoding.UNTRANSLATABLE)) {
			return "the database's encoding lacks a character of a channel, header, key or name; a UTF8 database has all";
		}
		if (state.startsWith("22")) {
			return "the database refused a value (its log has the reason, which may quote a payload)";
		}
		if (state.startsWith("P0")) {
			return "a trigger or function raised an error (the database's log has its text, which may quote a payload)";
		}
		return answer.getMessage();
	}

	private static String describe(@Nullable String state, @Nullable String message) {
		return (state != null) ? state + ", " + message : String.valueOf(message);
	}

	private static String networkCause(SQLException failure) {
		return (failure.getCause() instanceof IOException cause) ? " (" + cause + ")" : "";
	}

	private static @Nullable ServerErrorMessage serverMessage(Throwable failure) {
		for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
			if (cause instanceof PSQLException driver && driver.getServerErrorMessage() != null) {
				return driver.getServerErrorMessage();
			}
		}
		return null;
	}

	/** How far a call had come. */
	enum Phase {

		/** Its statement had not been sent. */
		CONNECTING,

		/** Its statement may have reached the server. */
		SENT

	}

}
