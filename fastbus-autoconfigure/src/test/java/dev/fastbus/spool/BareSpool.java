package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.support.Deadline;

import static dev.fastbus.TestInstance.TIMEOUT;

/**
 * A spool and its source, with the test in the place of the writer.
 */
final class BareSpool implements AutoCloseable {

	private static final Settlement STORED = new Settlement(new Outcome.Stored(Position.of(1, 1), false), null);

	final AtomicLong discarded = new AtomicLong();

	final AtomicLong deferred = new AtomicLong();

	final Spool spool;

	final SpoolSource source;

	long heaviestBatch;

	int batches;

	private final Slot slot;

	BareSpool(Path directory, long maxSize, boolean mapped) throws IOException {
		this(directory, maxSize, mapped, Disk.LOCAL);
	}

	BareSpool(Path directory, long maxSize, boolean mapped, Disk disk) throws IOException {
		SendContext context = TestSpools.context(new TestSpools.NoLog(), new BroadcastObserver() {
			@Override
			public void settled(DeliveryMode mode, Outcome outcome, long messages) {
				BareSpool.this.discarded.addAndGet((outcome instanceof Outcome.Discarded) ? messages : 0);
				BareSpool.this.deferred.addAndGet((outcome instanceof Outcome.Deferred) ? messages : 0);
			}
		}, Duration.ZERO);
		Destination destination = new Destination(TestSpools.BUS);
		destination.ask(Deadline.after(TIMEOUT));
		Slots slots = new Slots(directory, disk);
		Slots.Claim claim = slots.claim(destination);
		this.slot = claim.slot();
		this.spool = new Spool(claim, destination, maxSize, mapped, context);
		this.source = new SpoolSource(this.spool, this.slot, slots, context,
				new RecordingAppender(context.log(), this.slot, this.spool.label(), false), new LossNotices(), false);
	}

	ReceiptRegistry.Issued append(Unit unit) throws IOException, InterruptedException {
		return this.spool.append(TestSpools.record(unit, System.currentTimeMillis()), unit.count(), TIMEOUT.toNanos());
	}

	List<Unit> drain() {
		List<Unit> units = new ArrayList<>();
		BatchSource.Slice slice;
		while ((slice = this.source.take(TestSpools.BATCH, Deadline.after(Duration.ZERO))) != null) {
			units.addAll(slice.units());
			this.batches++;
			this.heaviestBatch = Math.max(this.heaviestBatch, slice.units().stream().mapToLong(Unit::weight).sum());
			this.source.settle(slice.units(), STORED);
		}
		return units;
	}

	@Override
	public void close() {
		this.spool.close();
		this.source.abandon();
		this.slot.unlock();
	}

}
