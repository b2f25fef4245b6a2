package dev.fastbus.bulk;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Bulk;
import dev.fastbus.BulkOptions;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.MessageEncoder;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.support.Deadline;

/**
 * Opens bulks, and stands for all of them in flushes, meters and shutdown.
 */
public final class BulkOutbox implements Outbox {

	static final DeliveryMode MODE = DeliveryMode.RETRY;

	private final SendContext context;

	private final MessageEncoder encoder;

	private final int maxOpen;

	private final SharedConnection connection = new SharedConnection();

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition changed = this.lock.newCondition();

	private final List<BulkSource> bulks = new CopyOnWriteArrayList<>();

	private long opened;

	private boolean running;

	public BulkOutbox(SendContext context, MessageEncoder encoder, int maxOpen) {
		this.context = context;
		this.encoder = encoder;
		this.maxOpen = maxOpen;
	}

	public Bulk open(BulkOptions options) {
		this.lock.lock();
		try {
			awaitPlace();
			BulkSource bulk = new BulkSource("bulk-" + ++this.opened, this.context, this.connection, options,
					this::remove);
			bulk.writer().start();
			this.bulks.add(bulk);
			return new OpenBulk(bulk, options, this.encoder, this.context.observer());
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
		finally {
			this.lock.unlock();
		}
	}

	private void awaitPlace() throws InterruptedException {
		Duration maxWait = this.context.settings().maxWait();
		Deadline deadline = Deadline.after(maxWait);
		while (this.running && this.bulks.size() >= this.maxOpen) {
			if (deadline.hasPassed()) {
				throw new BroadcastRejectedException(BroadcastRejectedException.Reason.QUEUE_FULL,
						this.maxOpen + " bulks are open and none ended within " + maxWait.toMillis()
								+ "ms. Close each bulk after use, or raise fastbus.bulk.max-open.",
						null);
			}
			this.changed.awaitNanos(deadline.remainingNanos());
		}
		if (!this.running) {
			throw Rejections.stopped();
		}
	}

	private void remove(BulkSource bulk) {
		change(() -> this.bulks.remove(bulk));
	}

	@Override
	public DeliveryMode mode() {
		return MODE;
	}

	@Override
	public void start() {
		change(() -> this.running = true);
	}

	@Override
	public void renewIds() {
		this.bulks.forEach(BulkSource::renewIds);
	}

	@Override
	public Flush beginFlush() {
		List<Flush> flushes = this.bulks.stream().map((bulk) -> bulk.queue().beginFlush()).toList();
		return (deadline) -> flushes.stream().mapToLong((flush) -> flush.await(deadline)).sum();
	}

	@Override
	public Status status() {
		return this.bulks.stream().map(BulkSource::status).reduce(Status.IDLE, Status::plus);
	}

	@Override
	public void close(Drain drain) {
		change(() -> this.running = false);
		for (BulkSource bulk : this.bulks) {
			bulk.queue().end(BulkQueue.End.STOPPED);
			bulk.writer().close(drain);
		}
	}

	@Override
	public void awaitDrain() {
		this.bulks.forEach((bulk) -> bulk.writer().awaitDrain());
	}

	@Override
	public void finish() {
		for (BulkSource bulk : this.bulks) {
			bulk.writer().finish();
			remove(bulk);
		}
	}

	private void change(Runnable change) {
		this.lock.lock();
		try {
			change.run();
			this.changed.signalAll();
		}
		finally {
			this.lock.unlock();
		}
	}

}
