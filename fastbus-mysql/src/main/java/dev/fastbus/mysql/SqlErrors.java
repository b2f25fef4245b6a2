package dev.fastbus.mysql;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Set;

import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a JDBC failure proves. A procedure can be killed or fail after its commit,
 * so only the errors that are known to come before one count as having had no effect.
 */
final class SqlErrors {

	/** fastbus's own code for an answer from a read-only server. */
	static final String REPLICA = "25F01";

	/** fastbus's own code for tables that somebody has tampered with. */
	static final String DAMAGED = "55000";

	/** The server's codes for a missing privilege. */
	static final Set<Integer> DENIED = Set.of(1044, 1142, 1143, 1227, 1370);

	/** Its codes for a missing database, table or procedure. */
	static final Set<Integer> MISSING = Set.of(1046, 1049, 1146, 1305);

	/** Its code for a write in a read-only transaction. */
	static final int READ_ONLY_TRANSACTION = 1792;

	private static final String TOO_LARGE = "54F01";

	private static final int READ_ONLY_SERVER = 1290;

	// A lock timeout, a deadlock, a full table, and too many prepared statements.
	private static final Set<Integer> PASSING = Set.of(1205, 1213, 1114, 1461, READ_ONLY_TRANSACTION);

	// These have the general SQLSTATE: a value that doesn't fit, and MySQL's CHECK.
	private static final Set<Integer> REFUSED_VALUE = Set.of(1300, 1366, 3819);

	private static final int SYNTAX = 1064;

	// A login or database that is wrong, locked or expired. The SQLSTATEs are no guide:
	// "too many connections" shares them.
	private static final Set<Integer> REFUSED_LOGIN = Set.of(1044, 1045, 1049, 1130, 1251, 1698, 1820, 1862, 3118,
			4151);

	private SqlErrors() {
	}

	static SQLException tooLarge(long size, long maxPacket) {
		return new SQLException(String.format(Locale.ROOT,
				"the write has %,d bytes, and may have half of the server's " + "max_allowed_packet (%,d); raise that",
				size, maxPacket), TOO_LARGE);
	}

	static boolean isFromReplica(SQLException failure) {
		return REPLICA.equals(failure.getSQLState()) || failure.getErrorCode() == READ_ONLY_SERVER;
	}

	static boolean isRefusal(SQLException failure) {
		return REFUSED_LOGIN.contains(code(failure));
	}

	static LogException connectingFailed(Throwable failure) {
		return new LogException(REFUSED_LOGIN.contains(code(failure)) ? Kind.PERMANENT : Kind.TRANSIENT,
				(failure instanceof SQLException sql) ? describe(sql) : "the data source failed: " + failure, failure);
	}

	/** Classifies the failure of a statement. */
	static Kind classify(SQLException failure) {
		String state = String.valueOf(failure.getSQLState());
		if (isFromReplica(failure) || PASSING.contains(failure.getErrorCode())) {
			return Kind.TRANSIENT;
		}
		if (state.equals(TOO_LARGE) || refusesAValue(failure)) {
			return Kind.CONTENT;
		}
		return (state.equals(DAMAGED) || (state.startsWith("42") && !exceedsAQuota(failure))
				|| MISSING.contains(failure.getErrorCode())) ? Kind.PERMANENT : Kind.UNANSWERED;
	}

	/**
	 * Translates the failure of a statement, leaving out whatever could quote a payload.
	 * @param sessionAlive whether the connection outlived it
	 */
	static LogException translate(SQLException failure, boolean sessionAlive) {
		String message = (refusesAValue(failure) || failure.getErrorCode() == SYNTAX)
				? failure.getSQLState() + ", the database refused a value with error " + failure.getErrorCode()
						+ " (its text may quote a payload)"
				: describe(failure);
		Kind kind = (sessionAlive || isFromReplica(failure)) ? classify(failure) : Kind.UNANSWERED;
		// Drivers can be set to put the whole statement in the original.
		Throwable cause = (failure.getErrorCode() > 0) ? null : rootCause(failure);
		return new LogException(kind, message,
				new SQLException(message, failure.getSQLState(), failure.getErrorCode(), cause));
	}

	/** Returns the server's innermost error code among a failure and its causes, or 0. */
	static int code(Throwable failure) {
		int code = 0;
		for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
			if (cause instanceof SQLException sql && sql.getErrorCode() > 0) {
				code = sql.getErrorCode();
			}
		}
		return code;
	}

	// A driver uses the same classes for a result that it cannot convert, but no code.
	private static boolean refusesAValue(SQLException failure) {
		return REFUSED_VALUE.contains(failure.getErrorCode())
				|| (failure.getErrorCode() > 0 && String.valueOf(failure.getSQLState()).matches("(22|23|45).*"));
	}

	private static boolean exceedsAQuota(SQLException failure) {
		return failure.getErrorCode() == 1226;
	}

	private static String describe(SQLException failure) {
		String text = String.valueOf(failure.getMessage())
			.lines()
			.findFirst()
			.orElse("")
			.replaceFirst("^\\(conn=\\d+\\) ", "");
		return ((failure.getSQLState() != null) ? failure.getSQLState() + ", " : "") + text
				+ ((rootCause(failure) instanceof IOException network) ? " (" + network + ")" : "");
	}

	private static @Nullable Throwable rootCause(SQLException failure) {
		Throwable root = failure.getCause();
		while (root != null && root.getCause() != null) {
			root = root.getCause();
		}
		return (root instanceof SQLException) ? null : root;
	}

}
