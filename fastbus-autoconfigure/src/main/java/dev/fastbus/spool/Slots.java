package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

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

	private final Map<Path, String> refused = new ConcurrentHashMap<>();

	private volatile List<Path> damaged = List.of();

	Slots(Path directory) {
		this.directory = directory;
	}

	/**
	 * Takes a slot for this process. It prefers one with a backlog, so that a restarted
	 * process sends its old messages ahead of its new ones.
	 */
	Claim claim() throws IOException {
		SpoolFiles.createDirectories(this.directory);
		List<Claim> orphans = claimOrphans(1);
		Claim claim = orphans.isEmpty() ? null : orphans.get(0);
		for (int i = 0; claim == null && i < MAX_SLOTS; i++) {
			Path slot = this.directory.resolve("slot-" + i);
			claim = this.refused.containsKey(slot) ? null : tryClaim(slot);
		}
		if (claim == null) {
			throw new IOException("All " + MAX_SLOTS + " slots are in use");
		}
		return claim;
	}

	/**
	 * Takes slots that hold work and that no process has locked.
	 */
	List<Claim> claimOrphans(int most) throws IOException {
		List<Path> slots = SpoolFiles.list(this.directory, Slot.NAME);
		this.refused.keySet().retainAll(slots);
		List<Claim> claims = new ArrayList<>();
		for (int i = 0; i < slots.size() && claims.size() < most; i++) {
			Path slot = slots.get(i);
			try {
				if (!Slot.hasWork(slot)) {
					this.refused.remove(slot);
					continue;
				}
				Claim claim = tryClaim(slot);
				if (claim != null) {
					claims.add(claim);
				}
			}
			catch (IOException ex) {
				refuse(slot, ex);
			}
		}
		return claims;
	}

	private @Nullable Claim tryClaim(Path directory) throws IOException {
		Slot slot = Slot.tryLock(directory);
		if (slot == null) {
			return null;
		}
		try {
			Claim claim = new Claim(slot, Recovery.read(directory));
			this.refused.remove(directory);
			return claim;
		}
		catch (IOException | RuntimeException ex) {
			slot.unlock();
			refuse(directory, ex);
			return null;
		}
	}

	private void refuse(Path slot, Exception cause) {
		if (this.refused.put(slot, cause.toString()) == null) {
			logger.error("The spool slot {} is left untouched, and its messages are not forwarded: {}", slot,
					cause.toString());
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
		return Map.copyOf(this.refused);
	}

	/**
	 * A locked slot, and the runs that earlier processes left in it.
	 */
	record Claim(Slot slot, List<Run> runs) {
	}

}
