package dev.fastbus.benchmarks;

import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BatchHandler;
import dev.fastbus.DurableListeners;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.testbed.TestDatabase;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Inserts a row for each message, and counts the rows once they are committed.
 */
final class Projector implements BatchHandler {

	static final String TABLE = "CREATE TABLE projection (channel text, payload bytea)";

	private final JdbcTemplate jdbc;

	private final int batchSize;

	private final Semaphore committed = new Semaphore(0);

	Projector(JdbcTemplate jdbc, int batchSize) {
		this.jdbc = jdbc;
		this.batchSize = batchSize;
	}

	static void insert(JdbcTemplate jdbc, List<Object[]> rows) {
		jdbc.batchUpdate("INSERT INTO projection VALUES (?, ?)", rows);
	}

	static List<Object[]> rows(List<ReceivedMessage> messages) {
		return messages.stream().map((message) -> new Object[] { message.channel(), message.bytes() }).toList();
	}

	static long count(TestDatabase database) {
		return database.queryLong("SELECT count(*) FROM projection");
	}

	void subscribe(Instance instance) {
		instance.bean(DurableListeners.class).subscribe("projector", "**", StartPosition.earliest(), this);
	}

	/** Must be called in a transaction. */
	void project(List<Object[]> rows) {
		insert(this.jdbc, rows);
		TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {

			@Override
			public void afterCommit() {
				Projector.this.committed.release(rows.size());
			}

		});
	}

	void await(long rows) throws InterruptedException {
		if (!this.committed.tryAcquire(Math.toIntExact(rows), Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
			Run.expect(rows, this.committed.availablePermits());
		}
	}

	@Override
	public int batchSize() {
		return this.batchSize;
	}

	@Override
	public void onMessages(List<ReceivedMessage> messages) {
		project(rows(messages));
	}

	@Override
	public void onGap(Gap gap) {
		throw new IllegalStateException("Unexpected " + gap);
	}

}
