package dev.fastbus.campaign;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

import dev.fastbus.Position;
import dev.fastbus.campaign.JetStreamInternals.Attempt;
import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.AuditedLog.Tail;
import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Store;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * The campaign's view of a bus on JetStream. It copies every batch that a worker sends,
 * as it enters the worker's link. Each names its predecessor, so those that the stream
 * kept are the chain that ends at its head.
 */
final class JetStreamAudit implements Audit {

	private static final List<String> LISTENERS = List.of("ledger", "keyed");

	private final Map<Position, Sent> sent = new ConcurrentHashMap<>();

	private final List<Setback> setbacks = new CopyOnWriteArrayList<>();

	private final Map<String, Position> saved = new HashMap<>();

	private volatile @Nullable String behind;

	private final PostgresAudit tables;

	private final Store store;

	private final Loop watcher = new Loop("audit", new FailureTracker("Watching positions"),
			new Backoff(Duration.ofMillis(100), Duration.ofMillis(100)), this::watchPositions);

	/**
	 * Creates the audit.
	 * @param tables the workers' own database
	 * @param store the campaign's own way to the bus
	 */
	JetStreamAudit(PostgresAudit tables, Store store) {
		this.tables = tables;
		this.store = store;
	}

	void copy(Attempt attempt) {
		this.sent.put(attempt.head(), new Sent(attempt.before(), attempt.toBatch()));
	}

	@Override
	public void createTables() {
		this.tables.createTables();
	}

	@Override
	public void watchLog() {
		this.watcher.start();
	}

	void stop() {
		this.watcher.abort();
	}

	// Calls may be repeated here, so they can't show that only an owner moves a position.
	private Duration watchPositions() {
		try {
			for (String listener : LISTENERS) {
				DurableStore.Entry entry = this.store.durable().find(listener, soon());
				for (Partition partition : (entry != null) ? entry.partitions() : List.<Partition>of()) {
					String name = listener + " " + partition.number();
					Position before = this.saved.put(name, partition.position());
					if (before != null && before.sequence() > partition.position().sequence()) {
						this.setbacks.add(new Setback(name, before, partition.position()));
					}
				}
			}
		}
		catch (LogException ignored) {
			// The cluster has no leader just now.
		}
		return Duration.ofMillis(100);
	}

	void check(Violations violations, boolean serverLostTheLog) {
		Optional.ofNullable(this.behind).ifPresent((listeners) -> violations.add(Violations.Rule.STALLED, listeners));
		Set<Long> surviving = survivingIds();
		this.setbacks.stream()
			.filter((setback) -> !serverLostTheLog || surviving.contains(setback.from().batchId()))
			.forEach((setback) -> violations.add(Violations.Rule.WRONG_DELIVERY, setback.toString()));
	}

	private Set<Long> survivingIds() {
		return batchesAfter(0).stream().map(Batch::id).collect(Collectors.toSet());
	}

	/**
	 * Returns the chains that end in a batch which somebody was told of, and that the
	 * stream no longer has.
	 * @param known the ids of all such batches, among others
	 */
	List<Tail> lostTails(Set<Long> known) {
		Set<Long> surviving = survivingIds();
		Set<Long> placed = new HashSet<>(surviving);
		List<Tail> tails = new ArrayList<>();
		for (Sent last : this.sent.values()
			.stream()
			.filter((each) -> known.contains(each.batch().id()))
			.sorted(Comparator.comparingLong((each) -> -each.batch().first()))
			.toList()) {
			if (!placed.contains(last.batch().id())) {
				List<Batch> chain = chainTo(last, (batch) -> !surviving.contains(batch.id()));
				chain.forEach((batch) -> placed.add(batch.id()));
				tails.add(new Tail(true, chain));
			}
		}
		return tails;
	}

	@Override
	public long head() {
		return headPosition().sequence();
	}

	private Position headPosition() {
		return patiently(() -> this.store.log().range(soon()).head());
	}

	@Override
	public List<Batch> batchesAfter(long sequence) {
		return chainTo(this.sent.get(headPosition()), (batch) -> batch.first() > sequence);
	}

	private List<Batch> chainTo(@Nullable Sent last, Predicate<Batch> included) {
		Deque<Batch> batches = new ArrayDeque<>();
		for (Sent next = last; next != null && included.test(next.batch()); next = this.sent.get(next.before())) {
			batches.addFirst(next.batch());
		}
		return List.copyOf(batches);
	}

	@Override
	public long ledgerHead() {
		return this.tables.database().queryLong("SELECT coalesce(max(sequence), 0) FROM campaign.ledger");
	}

	/** Returns what a durable listener wrote, without the calls that were repeated. */
	List<Event> firstCalls(String table, long caughtUpTo) {
		Set<Event> seen = new HashSet<>();
		Map<Integer, Long> reached = new HashMap<>();
		long expired = -1;
		List<Event> events = new ArrayList<>();
		for (Event event : this.tables.ledger(table, caughtUpTo)) {
			boolean message = event.kind() == Event.Kind.MESSAGE;
			int key = (message && table.equals("keyed")) ? Contents.key(event.id()) : -1;
			if (event.kind() == Event.Kind.GAP_RESET && !seen.contains(event)) {
				expired = -1;
				reached.clear();
			}
			// A frozen owner may still finish a call that its successor got a gap for.
			boolean overtaken = event.kind() != Event.Kind.CAUGHT_UP && event.sequence() <= expired;
			if (seen.add(event) && !overtaken) {
				if (event.kind() == Event.Kind.GAP_EXPIRED) {
					expired = event.sequence();
					// The hole is counted from the saved position, which calls may be
					// past.
					long count = Math.min(event.id(), event.sequence() - reached.getOrDefault(key, 0L));
					if (count < 1) {
						continue;
					}
					events.add(table.equals("keyed") ? event
							: new Event(event.kind(), count, event.sequence(), event.batch(), 1));
				}
				else {
					events.add(event);
				}
				reached.put(key, event.sequence());
			}
		}
		return events;
	}

	@Override
	public boolean durableListenerHasPassed(long sequence) {
		List<DurableStore.Entry> behind = patiently(() -> this.store.durable().list(soon())).stream()
			.filter((entry) -> entry.position().sequence() < sequence)
			.toList();
		this.behind = behind.isEmpty() ? null : "short of " + sequence + ": " + behind;
		return behind.isEmpty();
	}

	@Override
	public boolean stagingIsEmpty() {
		return true;
	}

	@Override
	public boolean hasPartitions() {
		return true;
	}

	@Override
	public List<Long> partitionsOfEachOwner() {
		return List
			.copyOf(patiently(() -> Objects.requireNonNull(this.store.durable().find("keyed", soon()))).partitions()
				.stream()
				.filter(Partition::owned)
				.collect(Collectors.groupingBy(Partition::owner, Collectors.counting()))
				.values());
	}

	static Deadline soon() {
		return Deadline.after(Duration.ofSeconds(2));
	}

	private static <T> T patiently(Supplier<T> call) {
		Deadline end = Deadline.after(Waits.LONGEST.multipliedBy(2));
		while (true) {
			try {
				return call.get();
			}
			catch (LogException ex) {
				if (end.hasPassed()) {
					throw ex;
				}
				Waits.sleep(100);
			}
		}
	}

	private record Setback(String partition, Position from, Position to) {

		@Override
		public String toString() {
			return "partition " + this.partition + " went back from " + this.from.sequence() + " to "
					+ this.to.sequence();
		}

	}

	private record Sent(Position before, Batch batch) {
	}

}
