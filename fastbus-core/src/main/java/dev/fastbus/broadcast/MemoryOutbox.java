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
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;

/**
 * The outbox of the modes that queue in memory. They differ in what a full queue means,
 * and in whether the caller waits for the outcome.
 */
final class MemoryOutbox implements ModeOutbox {

	private final DeliveryMode mode;

	private final SendContext context;

	private final Limits unitLimits;

	private final long maxWaitNanos;

	private final LossNotices losses = new LossNotices();

	private volatile Run run;

	MemoryOutbox(DeliveryMode mode, SendContext context) {
		BroadcastSettings settings = context.settings();
		this.mode = mode;
		this.context = context;
		this.unitLimits = settings.unit();
		this.maxWaitNanos = (mode == DeliveryMode.REPORT_AND_DISCARD) ? 0 : settings.maxWait().toNanos();
		this.run = newRun();
		this.run.queue().close();
	}

	@Override
	public DeliveryMode mode() {
		return this.mode;
	}

	@Override
	public Receipt accept(Unit unit) {
		Rejections.requireFit(unit, this.unitLimits);
		SettableReceipt receipt = new SettableReceipt(this.context.callbacks());
		unit.setReceipt(receipt);
		Run run = this.run;
		MemoryQueue queue = run.queue();
		if (writeOnCaller(run, unit) || offer(queue, unit)) {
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

	private boolean writeOnCaller(Run run, Unit unit) {
		if (this.mode != DeliveryMode.SYNC || Thread.currentThread().isInterrupted()) {
			return false;
		}
		run.writer().writeOnCaller(() -> {
			BatchSource.Slice slice = run.queue().offerAndTake(unit);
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
				this.mode.label(), Duration.ofNanos(this.maxWaitNanos).toMillis(), status.messages(), status.bytes(),
				this.run.queue().weight(), Outbox.describe(status.lastFailure()));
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
		queue.withdraw(unit, () -> discard(unit, reason, new FastbusException(why)));
	}

	@Override
	public void acceptAndDiscard(Unit unit, DiscardReason reason, Throwable cause) {
		announceLoss(unit);
		this.context.observer().accepted(this.mode, unit.count());
		discard(unit, reason, cause);
	}

	@Override
	public boolean announceLoss(Unit unit) {
		this.run.queue().lose(unit);
		return true;
	}

	private void discard(Unit unit, DiscardReason reason, Throwable cause) {
		Outcome outcome = new Outcome.Discarded(reason);
		this.context.failures().report(FailureReport.of(this.mode, List.of(unit), outcome, cause, 0));
		new Settlement(outcome, cause).settleReceipts(List.of(unit));
	}

	@Override
	public void start() {
		this.losses.renewId();
		this.run = newRun();
		this.run.writer().start();
	}

	@Override
	public void renewIds() {
		this.losses.renewId();
		this.run.queue().renewId();
	}

	private Run newRun() {
		BroadcastSettings settings = this.context.settings();
		MemoryQueue queue = new MemoryQueue(settings.queue(), settings.linger(), this.losses);
		return new Run(queue,
				new WriterThread(this.mode.label(), this.context, WritePolicy.of(this.mode, settings), queue, this.losses));
	}

	@Override
	public Flush beginFlush() {
		return this.run.queue().beginFlush();
	}

	@Override
	public Status status() {
		Run run = this.run;
		return run.queue().status().with(run.writer().lastFailure());
	}

	@Override
	public void close(Drain drain) {
		this.run.queue().close();
		this.run.writer().close(drain);
	}

	@Override
	public void awaitDrain() {
		this.run.writer().awaitDrain();
	}

	@Override
	public void finish() {
		this.run.writer().finish();
	}

	private record Run(MemoryQueue queue, WriterThread writer) {
	}

}
