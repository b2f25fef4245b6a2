package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The spool directory: finds slots to own or to drain, and remembers what an operator
 * must look at.
 */
final class Slots {

	private static final Logger logger = LoggerFactory.getLogger(Slots.class);

	private static final int MAX_SLOTS = 10_000;

	private static final Pattern ANY = Pattern.compile(".*");

	private final Path directory;

	private final Disk disk;

	private final Map<Path, Refusal> refused = new ConcurrentHashMap<>();

	private volatile List<Path> damaged = List.of();

	Slots(Path directory, Disk disk) {
		this.directory = directory;
		this.disk = disk;
	}

	/**
	 * Takes a slot for this process. It prefers one with a backlog, so that a restarted
	 * process sends its old messages ahead of its new ones.
	 */
	Claim claim(Destination destination) throws IOException {
		SpoolFiles.createDirectories(this.directory);
		for (Path slot : withWork()) {
			Claim claim = claimOrphan(slot, destination);
			if (claim != null) {
				return claim;
			}
		}
		return new Claim(lockEmpty(), List.of(), null);
	}

	Slot lockEmpty() throws IOException {
		for (int i = 0; i < MAX_SLOTS; i++) {
			Path directory = this.directory.resolve("slot-" + i);
			Slot slot = (this.refused.containsKey(directory) || Slot.hasWork(directory)) ? null
					: Slot.tryLock(directory, this.disk);
			if (slot != null && keepIfEmpty(slot)) {
				return slot;
			}
		}
		throw new IOException("All " + MAX_SLOTS + " slots are in use");
	}

	// A process may have come and gone between the look and the lock.
	private static boolean keepIfEmpty(Slot slot) throws IOException {
		boolean empty = false;
		try {
			empty = !Slot.hasWork(slot.directory());
			return empty;
		}
		finally {
			if (!empty) {
				slot.unlock();
			}
		}
	}

	/**
	 * Lists the slots that hold work, locked or not.
	 */
	List<Path> withWork() throws IOException {
		List<Path> slots = new ArrayList<>();
		List<Path> unreadable = new ArrayList<>();
		for (Path slot : SpoolFiles.list(this.directory, Slot.NAME)) {
			try {
				if (Slot.hasWork(slot)) {
					slots.add(slot);
				}
			}
			catch (IOException ex) {
				unreadable.add(slot);
				refuse(slot, new Refusal(ex.toString(), null));
			}
		}
		this.refused.keySet().removeIf((slot) -> !slots.contains(slot) && !unreadable.contains(slot));
		return slots;
	}

	/**
	 * Takes a slot, unless a process has locked it or its work is for another bus.
	 */
	@Nullable Claim claimOrphan(Path directory, Destination destination) {
		try {
			Refusal refusal = this.refused.get(directory);
			Label known = (refusal != null) ? refusal.label() : null;
			if (known != null) {
				// Locking it again and again could keep its own bus from it.
				if (!destination.matches(known) && known.equals(Label.read(directory))) {
					return null;
				}
				this.refused.remove(directory);
			}
			Slot slot = Slot.tryLock(directory, this.disk);
			return (slot != null) ? recover(slot, destination) : null;
		}
		catch (IOException | RuntimeException ex) {
			refuse(directory, new Refusal(ex.toString(), null));
			return null;
		}
	}

	private @Nullable Claim recover(Slot slot, Destination destination) throws IOException {
		boolean claimed = false;
		try {
			List<Journal> journals = Recovery.read(slot.directory());
			boolean empty = !slot.owesNotice() && journals.stream().allMatch((journal) -> journal.pending() == 0);
			Label label = empty ? null : Label.read(slot.directory());
			if (label != null && !destination.matches(label)) {
				refuseAsForeign(slot.directory(), label, destination.id());
				return null;
			}
			Claim claim = new Claim(slot, journals, (label != null) ? label.id() : null);
			this.refused.remove(slot.directory());
			claimed = true;
			return claim;
		}
		finally {
			if (!claimed) {
				slot.unlock();
			}
		}
	}

	private void refuseAsForeign(Path slot, Label label, @Nullable String ownId) {
		// Until this process's bus has answered, it may yet prove to be the same.
		if (ownId != null) {
			refuse(slot,
					new Refusal("It waits for a process of another bus ("
							+ Objects.requireNonNullElse(label.id(),
									"one that never answered, at another URL or schema")
							+ "). To send its messages to this bus instead, set the line 'id=" + ownId + "' in "
							+ slot.resolve(Label.FILE) + ". To drop them, delete the slot.", label));
		}
	}

	private void refuse(Path slot, Refusal refusal) {
		if (this.refused.put(slot, refusal) == null) {
			logger.error("The spool slot {} is left untouched, and its messages are not forwarded: {}", slot,
					refusal.reason());
		}
	}

	synchronized void lookForDamagedFiles() {
		try {
			this.damaged = SpoolFiles.list(this.directory.resolve(Slot.DAMAGED), ANY);
		}
		catch (IOException ex) {
			logger.debug("Cannot list the damaged files", ex);
		}
	}

	List<Path> damagedFiles() {
		return this.damaged;
	}

	Map<Path, String> refused() {
		return this.refused.entrySet()
			.stream()
			.collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, (entry) -> entry.getValue().reason()));
	}

	/**
	 * A locked slot, the journals that earlier processes left in it, and the id of their
	 * bus if they name one.
	 */
	record Claim(Slot slot, List<Journal> journals, @Nullable String busId) {
	}

	/**
	 * Why a slot is left alone, with its label if that is the reason.
	 */
	private record Refusal(String reason, @Nullable Label label) {
	}

}
