package dev.fastbus.bulk;

import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;

import dev.fastbus.BulkOptions;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.broadcast.WritePolicy;
import dev.fastbus.broadcast.WriterThread;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * Feeds one bulk's writer with batches of a size that suits the database, and ends the
 * writer once the bulk is done and receivers have been told of its losses.
 */
final class BulkSource implements BatchSource {

	private final LossNotices losses = new LossNotices();

	private final MonotonicClock clock;

	private final BulkQueue queue;

	private final BatchSize batchSize;

	private final WriterThread writer;

	private final Consumer<BulkSource> onDone;

	BulkSource(String name, SendContext shared, SharedConnection connection, BulkOptions options,
			Consumer<BulkSource> onDone) {
		BroadcastSettings settings = shared.settings();
		this.queue = new BulkQueue(options, this.losses, shared);
		this.clock = shared.clock();
		this.batchSize = new BatchSize(settings.batch().messages());
		this.onDone = onDone;
		SendContext context = shared.withLog(new Appender(shared.log(), connection));
		this.writer = new WriterThread(name, context,
				new WritePolicy(BulkOutbox.MODE, settings.retry(), options.halts()), this, this.losses);
	}

	BulkQueue queue() {
		return this.queue;
	}

	WriterThread writer() {
		return this.writer;
	}

	void renewIds() {
		this.losses.renewId();
		this.queue.renewId();
	}

	Outbox.Status status() {
		return this.queue.status().with(this.writer.lastFailure());
	}

	@Override
	public @Nullable Slice take(Limits limits, Deadline deadline) {
		if (this.queue.isDone() && !this.losses.isOwed()) {
			Deadline now = this.clock.now();
			this.onDone.accept(this);
			this.writer.close(new Outbox.Drain(now, now));
			return null;
		}
		return this.queue.take(new Limits(this.batchSize.messages(), limits.bytes()), deadline);
	}

	@Override
	public void wake() {
		this.queue.wake();
	}

	@Override
	public void settle(List<Unit> units, Settlement settlement) {
		this.queue.settle(units, settlement);
	}

	/**
	 * The writer's way to the log, which sees how each write went.
	 */
	private final class Appender implements LogAppender {

		private final LogAppender log;

		private final SharedConnection connection;

		Appender(LogAppender log, SharedConnection connection) {
			this.log = log;
			this.connection = connection;
		}

		@Override
		public long capacity() {
			return this.log.capacity();
		}

		@Override
		public AppendResult append(Append append, Deadline deadline) {
			return this.connection.call(deadline,
					() -> (append.notice() != null) ? this.log.append(append, deadline) : timed(append, deadline));
		}

		private AppendResult timed(Append append, Deadline deadline) {
			long start = BulkSource.this.clock.nanoTime();
			try {
				AppendResult result = this.log.append(append, deadline);
				BulkSource.this.batchSize.written(append.messages().size(), BulkSource.this.clock.nanoTime() - start);
				return result;
			}
			catch (LogException ex) {
				if (ex.kind().isRetryable()) {
					BulkSource.this.batchSize.shrink(append.messages().size());
				}
				throw ex;
			}
		}

		@Override
		public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
			return this.connection.call(deadline, () -> this.log.fence(writer, generation, permanent, deadline));
		}

	}

}
