package dev.fastbus.testbus;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveStatus.SubscriptionStatus;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.support.Deadline;

/**
 * Waits for an instance's queues and subscriptions to come to rest.
 */
final class Deliveries {

	private static final Duration POLL = Duration.ofMillis(1);

	private final MemoryLog log;

	private final Outboxes outboxes;

	private final Subscriptions subscriptions;

	private final DurableSubscriptions durable;

	Deliveries(MemoryLog log, Outboxes outboxes, Subscriptions subscriptions, DurableSubscriptions durable) {
		this.log = log;
		this.outboxes = outboxes;
		this.subscriptions = subscriptions;
		this.durable = durable;
	}

	void awaitStored(Deadline deadline) {
		long pending = this.outboxes.flush(deadline).pending();
		if (pending > 0) {
			throw gaveUp(pending + " queued messages");
		}
	}

	// A handler's broadcasts are queued before its position moves. So once every handler
	// is at the head and storing the queues adds nothing, nothing more can follow.
	void awaitHandled(Deadline deadline) {
		if (this.log.isDown()) {
			throw new FastbusException("Nothing is delivered during an outage. Call endOutage() first.");
		}
		while (true) {
			Position head = this.log.head();
			List<String> behind = behind(head);
			awaitStored(deadline);
			if (behind.isEmpty() && head.equals(this.log.head())) {
				return;
			}
			if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
				throw gaveUp(behind.isEmpty() ? "broadcasts to end" : behind + " to reach sequence " + head.sequence());
			}
			LockSupport.parkNanos(POLL.toNanos());
		}
	}

	private List<String> behind(Position head) {
		List<String> behind = new ArrayList<>();
		List<SubscriptionStatus> cursors = this.subscriptions.status().subscriptions();
		for (SubscriptionStatus cursor : cursors) {
			if (!cursor.position().equals(head)) {
				behind.add(cursor.name() + " on '" + cursor.pattern() + "' at " + cursor.position().sequence());
			}
		}
		this.durable.busy(head).forEach((name) -> behind.add("the durable listener " + name));
		return behind;
	}

	private static FastbusException gaveUp(String what) {
		return new FastbusException(Thread.currentThread().isInterrupted() ? "Interrupted while waiting for " + what
				: "Timed out waiting for " + what + ". To wait longer, raise fastbus.memory.await-timeout.");
	}

}
