package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the sessions that saved a listener's position a lease ago and have yet to commit.
 * An instance that froze or was cut off just then would otherwise keep its partition
 * locked until the server's {@code wait_timeout}, hours later.
 */
final class StalledOwners {

	private static final Logger logger = LoggerFactory.getLogger(StalledOwners.class);

	private static final int NO_SUCH_SESSION = 1094;

	private static final int NOT_OURS = 1095;

	private volatile List<Long> reported = List.of();

	/**
	 * Reads the overdue holds, uncommitted ones included, and then all that are
	 * committed.
	 */
	static List<Long> read(Results results) throws SQLException {
		List<Hold> overdue = results.list(Hold::of);
		Map<String, Long> committed = results.list(Hold::of)
			.stream()
			.collect(Collectors.toMap(Hold::partition, Hold::number));
		return overdue.stream()
			.filter((hold) -> hold.number() > committed.getOrDefault(hold.partition(), Long.MAX_VALUE))
			.map(Hold::session)
			.distinct()
			.toList();
	}

	void end(Sql sql, List<Long> sessions) throws SQLException {
		for (long session : sessions) {
			try {
				sql.command("KILL CONNECTION " + session);
				logger.warn("fastbus ended the database session {}, which had saved a durable listener's position "
						+ "and not committed within the lease", session);
			}
			catch (SQLException ex) {
				if (ex.getErrorCode() != NO_SUCH_SESSION && ex.getErrorCode() != NOT_OURS) {
					throw ex;
				}
				if (ex.getErrorCode() == NOT_OURS && !this.reported.contains(session)) {
					logger
						.warn("The database session {} keeps a durable listener's partition locked, and fastbus may not "
								+ "end it because it is another user's. If its client is gone, KILL it. For fastbus to do "
								+ "that, let it log in as the application does, or grant it CONNECTION ADMIN.",
								session);
				}
			}
		}
		this.reported = sessions;
	}

	private record Hold(String partition, long session, long number) {

		static Hold of(Row row) throws SQLException {
			return new Hold(row.count("number") + " " + row.text("name"), row.number("held_by"), row.number("holds"));
		}

	}

}
