package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.LogException;
import org.jspecify.annotations.Nullable;

/**
 * Saves the positions of one listener's calls that run outside a transaction. Those that
 * return while a save is under way share the next, so many partitions cost one connection
 * and few commits.
 */
final class PositionSaver {

	private final DurableListener.Shared shared;

	// Fair, so that a group's callers have left before the next group is saved.
	private final ReentrantLock saving = new ReentrantLock(true);

	private Group open = new Group();

	PositionSaver(DurableListener.Shared shared) {
		this.shared = shared;
	}

	/**
	 * Saves positions, and waits for the answer.
	 * @param advances the changes
	 * @return whether all were made
	 * @throws LogException if that is unknown
	 */
	boolean save(List<Advance> advances) {
		Group group = join(advances);
		this.saving.lock();
		try {
			if (closeIfOpen(group)) {
				send(group);
			}
			if (group.failure != null) {
				throw group.failure;
			}
			return advances.stream().allMatch((advance) -> group.saved.contains(advance.partition()));
		}
		finally {
			this.saving.unlock();
		}
	}

	private synchronized Group join(List<Advance> advances) {
		this.open.advances.addAll(advances);
		return this.open;
	}

	private synchronized boolean closeIfOpen(Group group) {
		boolean wasOpen = group.equals(this.open);
		if (wasOpen) {
			this.open = new Group();
		}
		return wasOpen;
	}

	private void send(Group group) {
		try {
			group.saved = this.shared.store().advance(group.advances, this.shared.deadline());
		}
		catch (LogException ex) {
			group.failure = ex;
		}
	}

	private static final class Group {

		private final List<Advance> advances = new ArrayList<>();

		private Set<Integer> saved = Set.of();

		private @Nullable LogException failure;

	}

}
