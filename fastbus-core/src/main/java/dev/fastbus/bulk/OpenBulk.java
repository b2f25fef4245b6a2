package dev.fastbus.bulk;

import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Locale;
import java.util.function.Supplier;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.Bulk;
import dev.fastbus.BulkClosedException;
import dev.fastbus.BulkHaltedException;
import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.BulkTimeoutException;
import dev.fastbus.EmptyBulkException;
import dev.fastbus.FastbusException;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.MessageEncoder;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.support.Deadline;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The caller's side of a bulk.
 */
final class OpenBulk implements Bulk {

	private static final Logger logger = LoggerFactory.getLogger(OpenBulk.class);

	private final BulkSource source;

	private final BulkQueue queue;

	private final BulkOptions options;

	private final MessageEncoder encoder;

	private final BroadcastObserver observer;

	private volatile boolean closed;

	OpenBulk(BulkSource source, BulkOptions options, MessageEncoder encoder, BroadcastObserver observer) {
		this.source = source;
		this.queue = source.queue();
		this.options = options;
		this.encoder = encoder;
		this.observer = observer;
	}

	@Override
	public BulkProgress add(String channel, Object payload) {
		return add(() -> this.encoder.encode(channel, payload));
	}

	@Override
	public BulkProgress add(OutgoingMessage message) {
		return add(() -> this.encoder.encode(Collections.singletonList(message)));
	}

	private BulkProgress add(Supplier<Unit> encoding) {
		try {
			BulkProgress progress = this.queue.offer(encode(encoding));
			if (progress == null) {
				throw rejection();
			}
			this.observer.accepted(BulkOutbox.MODE, 1);
			return progress;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			this.observer.rejected(BulkOutbox.MODE, Reason.INTERRUPTED, 1);
			throw new BulkTimeoutException("Interrupted while the bulk was stalled. The message was not accepted.", ex);
		}
		finally {
			tellLosses();
		}
	}

	private Unit encode(Supplier<Unit> encoding) {
		try {
			return encoding.get();
		}
		catch (IllegalArgumentException ex) {
			this.observer.rejected(BulkOutbox.MODE, null, 1);
			throw ex;
		}
		catch (BroadcastRejectedException ex) {
			this.observer.rejected(BulkOutbox.MODE, ex.reason(), 1);
			throw ex;
		}
	}

	private FastbusException rejection() {
		BulkQueue.End end = this.queue.end();
		this.observer.rejected(BulkOutbox.MODE, (end != null) ? Reason.STOPPED : Reason.QUEUE_FULL, 1);
		if (end == null) {
			Outbox.Status status = this.source.status();
			return new BulkTimeoutException(String.format(Locale.ROOT,
					"The bulk stalled for %dms: %,d messages (%,d bytes) have no outcome yet and %s. The message was "
							+ "not accepted. Add it again, or raise BulkOptions.withMaxStall.",
					this.options.maxStall().toMillis(), status.messages(), status.bytes(),
					Outbox.describe(status.lastFailure())), null);
		}
		if (this.closed || end == BulkQueue.End.CLOSED) {
			return new BulkClosedException();
		}
		// After a halt the writer discards the rest without asking the database.
		return (end == BulkQueue.End.HALTED) ? halted(awaitResult()) : Rejections.stopped();
	}

	@Override
	public BulkProgress progress() {
		return this.queue.progress();
	}

	@Override
	public BulkResult commit() {
		if (this.closed) {
			throw new BulkClosedException();
		}
		this.queue.end(BulkQueue.End.CLOSED);
		BulkResult result = awaitResult();
		this.closed = true;
		tellLosses();
		if (result.count() == 0) {
			throw new EmptyBulkException();
		}
		if (this.options.halts() && !result.losses().isEmpty()) {
			throw halted(result);
		}
		return result;
	}

	@Override
	public void close() {
		this.closed = true;
		this.queue.end(BulkQueue.End.CLOSED);
		awaitOutcomes();
		tellLosses();
	}

	private BulkResult awaitResult() {
		if (!awaitOutcomes()) {
			throw new BulkTimeoutException(
					"Interrupted before every message of the bulk had an outcome. They are still on their way.", null);
		}
		return this.queue.result();
	}

	/**
	 * Waits for the writer, whose own deadlines bound the wait.
	 * @return {@code false} if it was interrupted
	 */
	private boolean awaitOutcomes() {
		return this.queue.beginFlush().await(Deadline.after(ChronoUnit.FOREVER.getDuration())) == 0;
	}

	private void tellLosses() {
		for (BulkLoss loss : this.queue.takeUntoldLosses()) {
			try {
				this.options.lossListener().accept(loss);
			}
			catch (Throwable ex) {
				logger.error("A bulk's loss listener failed on messages {} to {}, which are {}", loss.firstIndex(),
						loss.lastIndex(), loss.outcome(), ex);
			}
		}
	}

	private static BulkHaltedException halted(BulkResult result) {
		BulkLoss first = result.losses().get(0);
		return new BulkHaltedException(String.format(Locale.ROOT,
				"The bulk halted. Of its %,d messages the first %,d are stored, the next %,d are in doubt and the "
						+ "other %,d are discarded: %s",
				result.count(), result.stored(), result.inDoubt(), result.discarded(), first.cause().getMessage()),
				result, first.cause());
	}

}
