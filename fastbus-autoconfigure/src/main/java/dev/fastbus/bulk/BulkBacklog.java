package dev.fastbus.bulk;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;

import dev.fastbus.BulkOptions;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.Backlog;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.broadcast.WritePolicy;
import dev.fastbus.broadcast.Writer;
import dev.fastbus.log.Append;
import dev.fastbus.log.AppendResult;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.Fence;
import dev.fastbus.log.LogAppender;
import dev.fastbus.log.LogException;

/**
 * Feeds one bulk's writer with batches of a size that suits the database, and ends the
 * writer once the bulk is done and receivers have been told of its losses.
 */
final class BulkBacklog implements Backlog {

	private final UUID id = UUID.randomUUID();

	private final BulkQueue queue;

	private final BatchSize batchSize;

	private final Writer writer;

	private final Consumer<BulkBacklog> onDone;

	private volatile boolean owesNotice;

	BulkBacklog(String name, Delivery shared, TakingTurns turns, BulkOptions options, Consumer<BulkBacklog> onDone) {
		BroadcastSettings settings = shared.settings();
		this.queue = new BulkQueue(options);
		this.batchSize = new BatchSize(settings.batch().messages());
		this.onDone = onDone;
		Delivery delivery = new Delivery(new Appender(shared.log(), turns), settings, shared.observer(),
				shared.failures(), shared.callbacks());
		this.writer = new Writer(name, delivery, new WritePolicy(BulkLane.MODE, settings.retry(), options.halts()),
				this, new LossNotices());
	}

	BulkQueue queue() {
		return this.queue;
	}

	Writer writer() {
		return this.writer;
	}

	Lane.Status status() {
		return this.queue.status().with(this.writer.lastFailure());
	}

	@Override
	public @Nullable Slice take(Limits limits, Deadline deadline) {
		if (this.queue.isDone() && !this.owesNotice) {
			Deadline now = Deadline.after(Duration.ZERO);
			this.writer.close(new Lane.Drain(now, now));
			this.onDone.accept(this);
			return null;
		}
		List<Unit> units = this.queue.take(new Limits(this.batchSize.messages(), limits.bytes()), deadline);
		return units.isEmpty() ? null : new Slice(this.id, units);
	}

	@Override
	public void wake() {
		this.queue.wake();
	}

	@Override
	public void settle(List<Unit> units, Settlement settlement) {
		boolean mismatch = settlement.outcome() instanceof Outcome.Discarded discarded
				&& discarded.reason() == DiscardReason.UNEXPECTED_SEQUENCE;
		if (settlement.cause() != null && !mismatch) {
			this.owesNotice = true;
		}
		this.queue.settle(units, settlement);
	}

	/**
	 * The writer's way to the log, which sees how each write went.
	 */
	private final class Appender implements LogAppender {

		private final LogAppender log;

		private final TakingTurns turns;

		Appender(LogAppender log, TakingTurns turns) {
			this.log = log;
			this.turns = turns;
		}

		@Override
		public AppendResult append(Append append, Deadline deadline) {
			if (append.notice() == null) {
				return this.turns.call(deadline, () -> timed(append, deadline));
			}
			BulkBacklog.this.owesNotice = true;
			AppendResult result = this.turns.call(deadline, () -> this.log.append(append, deadline));
			BulkBacklog.this.owesNotice = false;
			return result;
		}

		private AppendResult timed(Append append, Deadline deadline) {
			long start = System.nanoTime();
			try {
				AppendResult result = this.log.append(append, deadline);
				BulkBacklog.this.batchSize.written(append.messages().size(), System.nanoTime() - start);
				return result;
			}
			catch (LogException ex) {
				if (ex.kind().isRetryable()) {
					BulkBacklog.this.batchSize.shrink(append.messages().size());
				}
				throw ex;
			}
		}

		@Override
		public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
			return this.turns.call(deadline, () -> this.log.fence(writer, generation, permanent, deadline));
		}

	}

}
