package dev.fastbus.spool;

import java.io.IOException;
import java.util.List;

import dev.fastbus.support.FailureTracker;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the {@link Label} of a locked slot true.
 * <p>
 * A process that starts in an outage takes a slot by its address, so that its old
 * messages go ahead of its new ones. The slot keeps the id that it was found with until
 * the bus has answered.
 */
final class SlotLabel {

	private final Slot slot;

	private final Destination destination;

	private final List<String> journals;

	private final FailureTracker failures;

	private @Nullable String foundId;

	private @Nullable Label written;

	private volatile boolean confirmed;

	SlotLabel(Slot slot, Destination destination, @Nullable String foundId, List<Journal> journals) {
		this.slot = slot;
		this.destination = destination;
		this.foundId = foundId;
		this.journals = journals.stream().map((journal) -> SpoolFiles.name(journal.directory)).toList();
		this.failures = new FailureTracker("Naming the bus in " + slot.directory());
	}

	Destination destination() {
		return this.destination;
	}

	/**
	 * Returns the label for what was found in the slot, if the bus proved to be another.
	 */
	synchronized @Nullable Label foreign() {
		return (this.foundId == null || this.foundId.equals(this.destination.id())) ? null
				: new Label(this.foundId, this.destination.address(), this.journals);
	}

	/**
	 * Notes that all in the slot is for the bus that has answered.
	 */
	synchronized void confirm() {
		this.foundId = null;
		writeQuietly();
		this.confirmed = true;
	}

	boolean isConfirmed() {
		return this.confirmed;
	}

	synchronized void write() throws IOException {
		Label label = new Label((this.foundId != null) ? this.foundId : this.destination.id(),
				this.destination.address(), this.journals);
		if (!label.equals(this.written)) {
			this.slot.write(label);
			this.written = label;
		}
	}

	/**
	 * Goes on if the disk is full, since forwarding is what frees it.
	 */
	void writeQuietly() {
		try {
			write();
			this.failures.succeeded();
		}
		catch (IOException ex) {
			this.failures.failed(ex);
		}
	}

	/**
	 * Follows the bus's id, unless the slot has needed no label so far.
	 */
	synchronized void refresh() {
		if (this.written != null || this.failures.isFailing()) {
			writeQuietly();
		}
	}

}
