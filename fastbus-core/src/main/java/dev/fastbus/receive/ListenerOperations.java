package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

import dev.fastbus.DurableListeners;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.receive.ListenerDescription.PartitionDescription;
import dev.fastbus.store.DeadLetterStore.Summary;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Membership;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What an operator can see of, and do to, every durable listener of a bus, from any
 * instance. Each change is logged, and owners follow within about a second.
 * <p>
 * Every method asks the database, and throws {@link FastbusException} if it cannot. A
 * change to a listener that doesn't exist throws {@link IllegalArgumentException}.
 */
public final class ListenerOperations {

	private static final Logger logger = LoggerFactory.getLogger(ListenerOperations.class);

	private final DurableListener.Shared shared;

	private final DurableStore store;

	private final DurableListeners listeners;

	public ListenerOperations(DurableSubscriptions subscriptions, DurableListeners listeners) {
		this.shared = subscriptions.shared();
		this.store = this.shared.store();
		this.listeners = listeners;
	}

	/**
	 * Describes the listeners of all instances, including those that none runs.
	 * @param maxDeadLetters the most dead letters to show for each
	 * @param deadline when to give up
	 * @return the listeners, by name
	 */
	public List<ListenerDescription> describe(int maxDeadLetters, Deadline deadline) {
		return StoredDurableListeners.asking("describe the durable listeners", () -> {
			List<Entry> entries = this.store.list(deadline);
			if (entries.isEmpty()) {
				return List.of();
			}
			Map<String, Backlog> backlogs = this.store.backlogs(deadline)
				.stream()
				.collect(Collectors.toMap(Backlog::listener, Function.identity()));
			List<ListenerDescription> described = new ArrayList<>();
			for (Entry entry : entries) {
				// Otherwise it was deleted just now.
				Backlog backlog = backlogs.get(entry.name());
				if (backlog != null) {
					described.add(describe(entry, backlog, maxDeadLetters, deadline));
				}
			}
			return described;
		});
	}

	private ListenerDescription describe(Entry entry, Backlog backlog, int maxDeadLetters, Deadline deadline) {
		long head = backlog.sequence() + backlog.entries();
		List<Summary> letters = (entry.deadLetters() > 0 && maxDeadLetters > 0)
				? this.store.deadLetters().list(entry.name(), maxDeadLetters, deadline) : List.of();
		return new ListenerDescription(entry.name(), entry.pattern(), entry.paused(), backlog.sequence(),
				backlog.entries(), backlog.age(), backlog.overtaken(), entry.failure().orElse(null), entry.declared(),
				entry.members().stream().map(Membership::label).toList(),
				entry.partitions().stream().map((partition) -> describe(partition, entry, head)).toList(),
				entry.deadLetters(), letters);
	}

	private static PartitionDescription describe(Partition partition, Entry entry, long head) {
		String owner = entry.members()
			.stream()
			.filter((member) -> member.id().equals(partition.owner()))
			.map(Membership::label)
			.findFirst()
			.orElse("an instance of 0.1.0");
		Obstacle obstacle = partition.obstacle();
		Position failed = (obstacle != null && obstacle.failure() != null) ? obstacle.end() : null;
		Gap gap = partition.gap();
		return new PartitionDescription(partition.number(), partition.owned() ? owner : null,
				partition.position().sequence(), Math.max(0, head - partition.position().sequence()),
				partition.crashes(), (gap != null) ? gap.reason() : null, partition.failure(),
				(failed != null) ? Long.valueOf(failed.sequence()) : null);
	}

	/**
	 * Lets calls in progress finish, and allows no more until {@link #resume}, whatever
	 * restarts meanwhile.
	 * @param name the listener's name
	 */
	public void pause(String name) {
		setPaused(name, true);
	}

	public void resume(String name) {
		setPaused(name, false);
	}

	private void setPaused(String name, boolean paused) {
		Text.requireName(name, StoredDurableListeners.NAME);
		if (!StoredDurableListeners.asking((paused ? "pause" : "resume") + " the durable listener '" + name + "'",
				() -> this.store.setPaused(name, paused, this.shared.deadline()))) {
			throw StoredDurableListeners.noSuchListener(name);
		}
		logger.info("Durable listener '{}' was {}", name, paused ? "paused" : "resumed");
		this.shared.wake().run();
	}

	/**
	 * Gives the partitions that have stopped a new round of attempts.
	 * @param name the listener's name
	 * @return how many had stopped
	 */
	public int retry(String name) {
		int restarted = restart(name, null);
		logger.info("Durable listener '{}' was told to retry, and had {} stopped partitions", name, restarted);
		return restarted;
	}

	/**
	 * Passes over an entry that the listener stopped at. The entry is named so that a
	 * second operator, or a second click, cannot skip the next one too.
	 * @param name the listener's name
	 * @param sequence a {@link PartitionDescription#failedSequence()}
	 * @return whether the listener had stopped there
	 */
	public boolean skip(String name, long sequence) {
		boolean skipped = restart(name, sequence) > 0;
		logger.warn("Durable listener '{}' was told to skip sequence {}, and {}", name, sequence,
				skipped ? "did" : "had not stopped there");
		return skipped;
	}

	private int restart(String name, @Nullable Long skip) {
		Text.requireName(name, StoredDurableListeners.NAME);
		int restarted = StoredDurableListeners.asking("restart the durable listener '" + name + "'",
				() -> this.store.restart(name, skip, this.shared.deadline()));
		if (restarted == 0 && this.listeners.find(name).isEmpty()) {
			throw StoredDurableListeners.noSuchListener(name);
		}
		this.shared.wake().run();
		return restarted;
	}

}
