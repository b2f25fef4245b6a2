package dev.fastbus.campaign.worker;

import org.jspecify.annotations.Nullable;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.BulkHaltedException;
import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkResult;
import dev.fastbus.BulkTimeoutException;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * Sends through one bulk after another, some halting and some continuing on failure.
 */
final class BulkLoad extends Load {

	private static final int BURSTS_PER_BULK = 30;

	private final Broadcaster broadcaster;

	private final int burst;

	private @Nullable Bulk bulk;

	private long firstId;

	BulkLoad(LifeFiles files, long seed, Broadcaster broadcaster, int burst) {
		super(Sender.BULK, files, seed, PlainLoad.TICK);
		this.broadcaster = broadcaster;
		this.burst = burst;
	}

	@Override
	void burst() {
		long first = attempt(this.burst);
		long id = first;
		try {
			Bulk bulk = (this.bulk != null) ? this.bulk : open(first);
			for (; id < first + this.burst; id++) {
				bulk.add(message(id));
				this.calls.record(Event.of(Event.Kind.ACCEPTED, id, 1));
			}
			if (id - this.firstId >= (long) BURSTS_PER_BULK * this.burst) {
				commit();
			}
		}
		catch (BroadcastRejectedException | BulkHaltedException | BulkTimeoutException ex) {
			this.calls.record(Event.of(Event.Kind.REJECTED, id, 1));
			recordIfRefused(ex, id, 1);
			commit();
		}
	}

	@Override
	void afterLastBurst() {
		commit();
	}

	private Bulk open(long firstId) {
		this.firstId = firstId;
		this.bulk = this.broadcaster
			.openBulk(this.random.nextBoolean() ? BulkOptions.haltOnFailure() : BulkOptions.continueOnFailure());
		return this.bulk;
	}

	private void commit() {
		try (Bulk bulk = this.bulk) {
			this.bulk = null;
			if (bulk != null && bulk.progress().index() > 0) {
				record(bulk.commit());
			}
		}
		catch (BulkHaltedException ex) {
			record(ex.result());
		}
	}

	private void record(BulkResult result) {
		long next = this.firstId;
		for (BulkLoss loss : result.losses()) {
			long lost = this.firstId + loss.firstIndex() - 1;
			recordStored(next, lost);
			next = this.firstId + loss.lastIndex();
			recordOutcome(loss.outcome(), lost, (int) (next - lost));
		}
		recordStored(next, this.firstId + result.count());
	}

	private void recordStored(long from, long to) {
		if (to > from) {
			this.outcomes.record(Event.of(Event.Kind.STORED, from, (int) (to - from)));
		}
	}

}
