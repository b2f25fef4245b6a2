package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.support.Deadline;

/**
 * Drains the slots that dead processes left, each with a writer of its own, and unlocks
 * them when they are empty.
 */
final class Orphans {

	private static final int MOST_AT_ONCE = 8;

	private final Slots slots;

	private final Destination destination;

	private final SpoolSettings settings;

	private final SendContext context;

	private final List<Forwarder> forwarders = new CopyOnWriteArrayList<>();

	private boolean closed;

	Orphans(Slots slots, Destination destination, SpoolSettings settings, SendContext context) {
		this.slots = slots;
		this.destination = destination;
		this.settings = settings;
		this.context = context;
	}

	List<Forwarder> forwarders() {
		return this.forwarders;
	}

	synchronized void scan() throws IOException {
		if (this.closed) {
			return;
		}
		this.forwarders.stream().filter(Forwarder::isDrained).forEach(this::release);
		for (Path slot : this.slots.withWork()) {
			Slots.Claim claim = (this.forwarders.size() < MOST_AT_ONCE) ? this.slots.claimOrphan(slot, this.destination)
					: null;
			if (claim != null) {
				drain(claim);
			}
		}
	}

	private void drain(Slots.Claim claim) {
		Forwarder forwarder = null;
		try {
			forwarder = new Forwarder(claim, this.slots, this.destination, this.settings, this.context);
			this.forwarders.add(forwarder);
			forwarder.start();
		}
		catch (RuntimeException | Error ex) {
			// Nobody could ever drain a slot that stayed locked with no writer.
			claim.slot().unlock();
			this.forwarders.remove(forwarder);
			throw ex;
		}
	}

	private void release(Forwarder forwarder) {
		Deadline deadline = this.context.clock().after(this.context.settings().writeTimeout());
		forwarder.close(new Drain(deadline, deadline));
		forwarder.finish();
		this.forwarders.remove(forwarder);
	}

	/**
	 * Ends the scans, which leaves the forwarders for the caller to stop.
	 */
	synchronized void close() {
		this.closed = true;
	}

}
