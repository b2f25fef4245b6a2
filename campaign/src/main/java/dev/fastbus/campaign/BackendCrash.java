package dev.fastbus.campaign;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;

import dev.fastbus.testbed.TestDatabase;

/**
 * Kills one backend during its {@code COMMIT}, so that the postmaster ends all the others
 * and recovers. Nothing else is committing then, so the last transactions' WAL is lost
 * and their ids are given out again, to transactions that commit.
 */
record BackendCrash(TestDatabase database) {

	private static final Duration LONGEST_AMBUSH = Duration.ofSeconds(1);

	private static final int COMMITS_TO_CATCH = 3;

	private static final String LOCK_TIMEOUT = "55P03";

	/**
	 * Crashes the server, and waits for it to recover.
	 * @return whether the id of a transaction that was committing was given out again
	 */
	boolean run() {
		// Senders ask only briefly how their transactions ended, so recovery must be
		// quick.
		this.database.execute("CHECKPOINT");
		long victim;
		try (Connection connection = this.database.connect(); Statement statement = connection.createStatement()) {
			victim = killDuringCommit(statement);
		}
		catch (SQLException ex) {
			if (LOCK_TIMEOUT.equals(ex.getSQLState())) {
				return false;
			}
			throw new IllegalStateException("Could not catch a commit", ex);
		}
		return victim != 0 && recover() <= victim;
	}

	private static long killDuringCommit(Statement statement) throws SQLException {
		// A stalled worker may hold either lock.
		statement.execute("SET lock_timeout = '2s'");
		statement.execute("BEGIN; " + PostgresInternals.LOCK_LOG + "; SELECT campaign.hold_commits()");
		for (long start = System.nanoTime(); System.nanoTime() - start < LONGEST_AMBUSH.toNanos(); Waits.sleep(2)) {
			try (ResultSet latest = statement.executeQuery("""
					SELECT pid, id.transactionid::text::bigint, count(*) OVER ()
					FROM pg_locks waiting JOIN pg_locks id USING (pid)
					WHERE waiting.locktype = 'advisory' AND NOT waiting.granted AND id.locktype = 'transactionid'
					ORDER BY 2 DESC""")) {
				if (latest.next() && latest.getInt(3) >= COMMITS_TO_CATCH) {
					ProcessHandle.of(latest.getLong(1)).ifPresent(ProcessHandle::destroyForcibly);
					awaitOwnEnd(statement.getConnection());
					return latest.getLong(2);
				}
			}
		}
		return 0;
	}

	// Letting go of the locks any sooner would let the other commits through.
	private static void awaitOwnEnd(Connection connection) throws SQLException {
		try (Statement statement = connection.createStatement()) {
			statement.execute("SELECT pg_sleep(5)");
		}
		catch (SQLException expected) {
			connection.close();
		}
	}

	/**
	 * Commits some transactions as soon as the server is back.
	 * @return the first id that it gave out after the crash
	 */
	private long recover() {
		for (long start = System.nanoTime();; Waits.sleep(5)) {
			try (Connection connection = this.database.connect(); Statement statement = connection.createStatement()) {
				statement
					.execute("DO $$ BEGIN FOR i IN 1..30 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$");
				return this.database
					.queryLong("SELECT split_part(next_xid, ':', 2)::bigint FROM pg_control_checkpoint()");
			}
			catch (SQLException | IllegalStateException ex) {
				if (System.nanoTime() - start > Waits.LONGEST.toNanos()) {
					throw new IllegalStateException("PostgreSQL did not recover", ex);
				}
			}
		}
	}

}
