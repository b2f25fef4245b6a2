package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.support.TransactionTemplate;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * Sends in transactions that also write a row of their own, and rolls some back.
 */
final class TransactionLoad extends ReceiptLoad {

	private final Broadcaster broadcaster;

	private final TransactionTemplate transactions;

	private final JdbcTemplate jdbc;

	TransactionLoad(Sender sender, LifeFiles files, long seed, Broadcaster broadcaster,
			TransactionTemplate transactions, JdbcTemplate jdbc) {
		super(sender, files, seed, Duration.ofMillis((sender == Sender.SYNC_TX) ? 150 : 400));
		this.broadcaster = broadcaster.withMode(sender.mode());
		this.transactions = transactions;
		this.jdbc = jdbc;
	}

	@Override
	void burst() {
		int count = 1 + this.random.nextInt(2);
		boolean commits = this.random.nextInt(5) > 0;
		long id = attempt(count);
		List<Sent> sent = new ArrayList<>();
		Event.Kind kind = commits ? Event.Kind.ACCEPTED : Event.Kind.HELD;
		try {
			this.transactions.executeWithoutResult((transaction) -> {
				this.jdbc.update("INSERT INTO campaign.business SELECT ? UNION SELECT ?", id, id + count - 1);
				sent.add(new Sent(id, count, this.broadcaster.broadcastAll(messages(id, count))));
				if (!commits) {
					transaction.setRollbackOnly();
				}
			});
		}
		catch (DataAccessException | TransactionException | BroadcastRejectedException ex) {
			kind = sent.isEmpty() ? Event.Kind.REJECTED : Event.Kind.HELD;
			recordIfRefused(ex, id, count);
		}
		this.calls.record(Event.of(kind, id, count));
		expect(sent);
	}

}
