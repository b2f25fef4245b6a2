package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;

/**
 * The outbox of the modes that queue in memory. They differ in what a full queue means,
 * and in whether the caller waits for the outcome.
 */
final class MemoryOutbox implements ModeOutbox {

	// A receipt with its future, and a stage that waits for it.
	private static final int RECEIPT_WEIGHT = 200;

	private final String name;

	private final DeliveryMode mode;

	private final SendContext context;

	private final Limits unitLimits;

	private final long maxWaitNanos;

	private final LossNotices losses = new LossNotices();

	private volatile Pipeline pipeline;

	MemoryOutbox(String name, DeliveryMode mode, SendContext context) {
		BroadcastSettings settings = context.settings();
		this.name = name;
		this.mode = mode;
		this.context = context;
		this.unitLimits = settings.unit();
		this.maxWaitNanos = (mode == DeliveryMode.REPORT_AND_DISCARD) ? 0 : settings.maxWait().toNanos();
		this.pipeline = newPipeline();
		this.pipeline.queue().close();
	}

	@Override
	public DeliveryMode mode() {
		return this.mode;
	}

	@Override
	public SettableReceipt accept(Unit unit) {
		Rejections.requireFit(unit, this.unitLimits);
		SettableReceipt receipt = new SettableReceipt(this.context.callbacks());
		unit.setReceipt(receipt);
		Pipeline pipeline = this.pipeline;
		MemoryQueue queue = pipeline.queue();
		if (writeOnCaller(pipeline, unit) || offer(queue, unit)) {
			if (this.mode == DeliveryMode.SYNC) {
				awaitStored(queue, unit, receipt);
			}
		}
		else if (queue.isClosed()) {
			throw Rejections.stopped();
		}
		else if (this.mode == DeliveryMode.REPORT_AND_DISCARD) {
			acceptAndDiscard(unit, DiscardReason.QUEUE_FULL, new FastbusException(noRoom() + "."));
		}
		else {
			throw new BroadcastRejectedException(Reason.QUEUE_FULL, noRoom() + ". Nothing was accepted. "
					+ "Raise fastbus.queue.max-messages and .max-size, or use store-and-forward.", null);
		}
		return receipt;
	}

	private boolean writeOnCaller(Pipeline pipeline, Unit unit) {
		if (this.mode != DeliveryMode.SYNC || Thread.currentThread().isInterrupted()) {
			return false;
		}
		pipeline.writer().writeOnCaller(() -> {
			BatchSource.Slice slice = pipeline.queue().offerAndTake(unit);
			countIf(slice != null, unit);
			return slice;
		});
		return unit.ticket() != 0;
	}

	private boolean countIf(boolean accepted, Unit unit) {
		if (accepted) {
			this.context.observer().accepted(this.mode, unit.count());
		}
		return accepted;
	}

	private boolean offer(MemoryQueue queue, Unit unit) {
		try {
			return countIf(queue.offer(unit, this.maxWaitNanos), unit);
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
	}

	private String noRoom() {
		Status status = status();
		return String.format(Locale.ROOT,
				"No room in the %s queue after %dms: %,d messages (%,d bytes, in %,d of heap) are waiting and %s",
				this.name, Duration.ofNanos(this.maxWaitNanos).toMillis(), status.messages(), status.bytes(),
				this.pipeline.queue().weight(), Outbox.describe(status.lastFailure()));
	}

	/**
	 * Waits for a unit's outcome. Once the writer has the unit it can't be withdrawn, and
	 * the writer's own deadlines bound the wait.
	 */
	private void awaitStored(MemoryQueue queue, Unit unit, SettableReceipt receipt) {
		Duration timeout = this.context.settings().writeTimeout();
		boolean interrupted = false;
		Outcome outcome = null;
		while (outcome == null) {
			try {
				outcome = receipt.poll(Deadline.after(timeout));
				if (outcome == null) {
					withdraw(queue, unit, DiscardReason.TIMED_OUT, "Still unsent after fastbus.write-timeout ("
							+ timeout.toMillis() + "ms): " + Outbox.describe(status().lastFailure()));
				}
			}
			catch (InterruptedException ex) {
				interrupted = true;
				withdraw(queue, unit, DiscardReason.INTERRUPTED, "Interrupted before it was sent");
			}
		}
		if (interrupted) {
			Thread.currentThread().interrupt();
		}
		if (!(outcome instanceof Outcome.Stored)) {
			throw new BroadcastFailedException(outcome, receipt.cause());
		}
	}

	private void withdraw(MemoryQueue queue, Unit unit, DiscardReason reason, String why) {
		queue.withdraw(unit, discarded(unit, reason, new FastbusException(why)), this.context.outcomes());
	}

	@Override
	public void acceptAndDiscard(Unit unit, DiscardReason reason, Throwable cause) {
		this.context.observer().accepted(this.mode, unit.count());
		this.context.outcomes().publish(discarded(unit, reason, cause).noticeBy((lost) -> announceLoss(unit)));
	}

	@Override
	public boolean announceLoss(Unit unit) {
		this.pipeline.queue().lose(unit);
		return true;
	}

	boolean owesNotice() {
		return !this.losses.isEmpty();
	}

	private Publication discarded(Unit unit, DiscardReason reason, Throwable cause) {
		return new Publication(this.mode, List.of(unit), Settlement.discarded(reason, cause));
	}

	@Override
	public void start() {
		// Tickets start again, so places among the old ones mean nothing.
		this.losses.release(Long.MAX_VALUE);
		this.losses.renewId();
		Pipeline next = newPipeline();
		next.writer().succeed(this.pipeline.writer());
		this.pipeline = next;
		next.writer().start();
	}

	@Override
	public void renewIds() {
		this.losses.renewId();
		this.pipeline.queue().renewId();
	}

	private Pipeline newPipeline() {
		BroadcastSettings settings = this.context.settings();
		MemoryQueue queue = new MemoryQueue(new Occupancy(settings.queue(), RECEIPT_WEIGHT), settings.linger(),
				this.losses, this.context.clock(), this.context.origin());
		return new Pipeline(queue,
				new WriterThread(this.name, this.context, WritePolicy.of(this.mode, settings), queue, this.losses));
	}

	@Override
	public Flush beginFlush() {
		return this.pipeline.queue().beginFlush();
	}

	@Override
	public Status status() {
		Pipeline pipeline = this.pipeline;
		return pipeline.queue().status().with(pipeline.writer().lastFailure());
	}

	@Override
	public void close(Drain drain) {
		this.pipeline.queue().close();
		this.pipeline.writer().close(drain);
	}

	@Override
	public void awaitDrain() {
		this.pipeline.writer().awaitDrain();
	}

	@Override
	public void finish() {
		this.pipeline.writer().finish();
	}

	/** What each start makes anew. */
	private record Pipeline(MemoryQueue queue, WriterThread writer) {
	}

}
