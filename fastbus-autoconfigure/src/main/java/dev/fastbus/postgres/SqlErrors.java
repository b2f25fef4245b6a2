package dev.fastbus.postgres;

import java.io.IOException;
import java.sql.SQLException;

import dev.fastbus.log.LogException;
import dev.fastbus.log.LogException.Kind;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Decides what a JDBC failure proves. Exception types are no guide, because pools and
 * Spring call almost no outage transient; the SQLSTATE and the phase reached are.
 */
final class SqlErrors {

	private SqlErrors() {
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
			case "40" -> sqlState.equals("40003") ? Kind.UNANSWERED : Kind.TRANSIENT;
			case "22", "23" -> Kind.CONTENT;
			case "P0" -> sqlState.equals("P0001") ? Kind.CONTENT : Kind.PERMANENT;
			// Class 54 has a full NOTIFY queue and a server close to wraparound.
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
			return new LogException(classify((phase == Phase.SENT) ? null : state, phase),
					describe(state, failure.getMessage() + networkCause(failure)), failure);
		}
		String state = answer.getSQLState();
		String message = describe(state, (phase == Phase.SENT) ? withoutValues(answer) : answer.getMessage());
		boolean definite = sessionAlive || phase == Phase.CONNECTING;
		Kind kind = (sessionAlive && isTooLargeForAnIndex(answer)) ? Kind.CONTENT
				: classify(definite ? state : null, phase);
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

	// The one limit that a message can exceed shares its code with the server's own.
	private static boolean isTooLargeForAnIndex(ServerErrorMessage answer) {
		return "54000".equals(answer.getSQLState()) && (answer.getConstraint() != null
				|| String.valueOf(answer.getRoutine()).startsWith("index_form_tuple"));
	}

	private static @Nullable String withoutValues(ServerErrorMessage answer) {
		String state = String.valueOf(answer.getSQLState());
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
