package dev.fastbus.spool;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lane.Drain;
import dev.fastbus.log.Deadline;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drains the slots that dead processes left, each with a writer of its own, and unlocks
 * them when they are empty.
 */
final class Orphans {

	private static final Logger logger = LoggerFactory.getLogger(Orphans.class);

	private static final int MOST_AT_ONCE = 8;

	private final Slots slots;

	private final SpoolSettings settings;

	private final Delivery delivery;

	private final List<Forwarder> forwarders = new CopyOnWriteArrayList<>();

	private boolean closed;

	Orphans(Slots slots, SpoolSettings settings, Delivery delivery) {
		this.slots = slots;
		this.settings = settings;
		this.delivery = delivery;
	}

	List<Forwarder> forwarders() {
		return this.forwarders;
	}

	synchronized void scan() {
		if (this.closed) {
			return;
		}
		this.forwarders.stream().filter(Forwarder::isDrained).forEach(this::release);
		try {
			for (Slots.Claim claim : this.slots.claimOrphans(MOST_AT_ONCE - this.forwarders.size())) {
				this.forwarders.add(Forwarder.start(claim, this.settings, this.delivery));
			}
		}
		catch (IOException ex) {
			logger.warn("Cannot look for orphaned slots in {}: {}", this.settings.directory(), ex.toString());
		}
	}

	private void release(Forwarder forwarder) {
		Deadline deadline = Deadline.after(this.delivery.settings().writeTimeout());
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
