package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The outbox of the messages that instances send each other, such as cache evictions. It
 * works as {@code retry} mode does, but never makes a caller wait or throws to one, and
 * the application's meters, flushes and error handlers don't see it.
 */
public final class InternalOutbox implements Outbox {

	/** Marks an internal message that stands for lost ones on its channel. */
	public static final String GAP_HEADER = "fastbus-gap";

	private static final Logger logger = LoggerFactory.getLogger(InternalOutbox.class);

	private static final Duration TIME_TO_LOG = Duration.ofMillis(100);

	private static final Duration NOTICE_POLL = Duration.ofMillis(5);

	private final SendContext context;

	private final MemoryOutbox outbox;

	private final AtomicLong sentThrough;

	public InternalOutbox(SendContext shared) {
		BroadcastSettings settings = shared.settings();
		Outcomes outcomes = new Outcomes("internal", () -> List.of(InternalOutbox::log), BroadcastObserver.NONE,
				settings.queue());
		this.context = new SendContext(new NoticesAsMessages(shared.log()), shared.origin(),
				new BroadcastSettings(settings.batch(), Duration.ZERO, settings.queue(), Duration.ZERO,
						settings.writeTimeout(), settings.retry(), settings.shutdownTimeout(),
						settings.idempotencyWindow()),
				shared.clock(), BroadcastObserver.NONE, outcomes, shared.callbacks());
		this.outbox = new MemoryOutbox("internal", DeliveryMode.RETRY, this.context);
		this.sentThrough = new AtomicLong(shared.clock().nanoTime());
	}

	private static void log(BroadcastFailure failure) {
		logger.warn(
				"{} of fastbus's own messages to other instances, such as cache evictions, may not be stored "
						+ "({}). Those instances get a gap once this one can reach them.",
				failure.count(), failure.cause().getMessage());
	}

	/**
	 * Makes the message that gives the followers of an internal channel a gap.
	 * @param channel the channel
	 * @return the message
	 */
	public static LogMessage gapOn(String channel) {
		return new LogMessage(channel, new byte[0], Map.of(GAP_HEADER, "true"), LogMessage.NEVER);
	}

	/**
	 * Sends a message, or else a gap.
	 * @param message a message on an internal channel
	 * @param settled hears of the outcome on the writer's thread, and must be quick
	 */
	public void send(LogMessage message, Consumer<Outcome> settled) {
		Unit unit = new Unit(List.of(message), false, Unit.Conditions.NONE);
		// An interrupt is meant for the caller's own work.
		boolean interrupted = Thread.interrupted();
		try {
			this.outbox.accept(unit).onSettled(settled);
		}
		catch (BroadcastRejectedException ex) {
			SettableReceipt receipt = new SettableReceipt(this.context.callbacks());
			receipt.onSettled(settled);
			unit.setReceipt(receipt);
			this.outbox.acceptAndDiscard(unit, (ex.reason() == BroadcastRejectedException.Reason.STOPPED)
					? DiscardReason.SHUTDOWN : DiscardReason.QUEUE_FULL, ex);
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	/**
	 * Tells how far sending has come.
	 * @return a reading of the clock, such that the log has every message sent before it,
	 * or a gap in its place
	 */
	public long sentThrough() {
		// In this order, because a lost unit leaves the queue after its notice is owed.
		long through = this.context.clock().nanoTime() - this.outbox.status().oldestAge().toNanos();
		return this.outbox.owesNotice() ? this.sentThrough.get()
				: this.sentThrough.accumulateAndGet(through, MonotonicClock::later);
	}

	/**
	 * Waits until the log has every message sent before this call, or a gap in its place.
	 * @param deadline when to give up
	 * @return whether it has
	 */
	public boolean awaitSent(Deadline deadline) {
		boolean settled = this.outbox.beginFlush().await(deadline) == 0;
		while (settled && this.outbox.owesNotice()) {
			if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
				return false;
			}
			LockSupport.parkNanos(NOTICE_POLL.toNanos());
		}
		return settled;
	}

	/**
	 * Counts the messages that were discarded or are in doubt.
	 * @return the count so far
	 */
	public long lost() {
		return this.context.outcomes().notStored();
	}

	@Override
	public DeliveryMode mode() {
		return this.outbox.mode();
	}

	@Override
	public Flush beginFlush() {
		return (deadline) -> 0;
	}

	@Override
	public Status status() {
		return Status.IDLE;
	}

	@Override
	public void start() {
		this.outbox.start();
	}

	@Override
	public void renewIds() {
		this.outbox.renewIds();
	}

	@Override
	public void close(Drain drain) {
		this.outbox.close(drain);
	}

	@Override
	public void awaitDrain() {
		this.outbox.awaitDrain();
	}

	@Override
	public void finish() {
		this.outbox.finish();
		this.context.outcomes().drain(Deadline.after(TIME_TO_LOG));
	}

	/**
	 * Stores a loss notice as internal messages, because 0.1.0 would give a listener on
	 * {@code **} a gap for the notice itself.
	 */
	private record NoticesAsMessages(LogAppender log) implements LogAppender {

		@Override
		public long capacity() {
			return this.log.capacity();
		}

		@Override
		public AppendResult append(Append append, Deadline deadline) {
			LossNotice notice = append.notice();
			if (notice == null || notice.channels().isEmpty()) {
				return this.log.append(append, deadline);
			}
			return this.log.append(
					new Append(append.writer(), append.generation(), append.firstTicket(), append.lastTicket(),
							notice.channels().stream().map(InternalOutbox::gapOn).toList(), null, List.of(), List.of()),
					deadline);
		}

		@Override
		public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
			return this.log.fence(writer, generation, permanent, deadline);
		}

	}

}
