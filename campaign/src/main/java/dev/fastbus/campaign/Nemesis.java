package dev.fastbus.campaign;

import java.io.PrintStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.campaign.check.Violations;

/**
 * Injects faults from one thread for each instance and one for the database, so that they
 * overlap.
 */
final class Nemesis {

	private static final int MOST_REDEALS = 5;

	// For a kind of fault that has yet to meet its moment.
	private static final Duration LONGEST_OVERTIME = Duration.ofMinutes(3);

	private final Settings settings;

	private final Cluster cluster;

	private final PrintStream timeline;

	private final Map<FaultKind, Long> counts = new ConcurrentHashMap<>();

	private volatile boolean over;

	Nemesis(Settings settings, Cluster cluster, PrintStream timeline) {
		this.settings = settings;
		this.cluster = cluster;
		this.timeline = timeline;
	}

	/**
	 * Runs until the campaign is large enough or has stalled, and leaves everything
	 * healed.
	 * @return how often each fault was injected
	 */
	Map<FaultKind, Long> run(List<Instance> instances, Violations violations) {
		SplittableRandom seeds = new SplittableRandom(this.settings.seed());
		List<FaultKind> kinds = this.settings.kinds().stream().filter((kind) -> !kind.hitsDatabase()).toList();
		InstanceFaults.Shared shared = new InstanceFaults.Shared(this.cluster, violations);
		List<Runnable> loops = new ArrayList<>();
		for (Instance instance : instances) {
			int place = loops.size();
			List<FaultKind> opening = kinds.stream()
				.filter((kind) -> kinds.indexOf(kind) % instances.size() == place)
				.toList();
			Random random = new Random(seeds.nextLong());
			InstanceFaults faults = new InstanceFaults(instance, shared, random);
			loops.add(() -> instance.attempt(violations, () -> loop(instance, new Deck(opening, kinds, random),
					faults::inject, () -> random.nextInt(100, 900))));
		}
		Random random = new Random(seeds.nextLong());
		List<FaultKind> outages = this.settings.kinds().stream().filter(FaultKind::hitsDatabase).toList();
		loops.add(() -> loop("database", new Deck(outages, outages, random),
				(kind) -> this.cluster.inject(kind, random), () -> this.counts.keySet().containsAll(outages)
						? this.cluster.millisBetweenOutages(random) : random.nextInt(1_000, 2_000)));
		loops.add(() -> watchProgress(violations));
		Campaign.inParallel(loops, (loop) -> {
			try {
				loop.run();
			}
			finally {
				this.over = true;
			}
		});
		return new EnumMap<>(this.counts);
	}

	private void loop(Object target, Deck deck, Predicate<FaultKind> inject, Supplier<Integer> pauseMillis) {
		int redeals = 0;
		while (!Waits.happens(Duration.ofMillis(pauseMillis.get()), () -> this.over)) {
			if (deck.isEmpty()) {
				continue;
			}
			FaultKind kind = deck.next();
			String began = Instant.now() + " " + target + " " + kind;
			if (inject.test(kind)) {
				this.counts.merge(kind, 1L, Long::sum);
				this.timeline.println(began + " until " + Instant.now());
			}
			else if (!this.counts.containsKey(kind) && redeals++ < MOST_REDEALS) {
				deck.putBack(kind);
			}
		}
	}

	private void watchProgress(Violations violations) {
		long head = 0;
		long lastGrowth = System.nanoTime();
		long lastTooSmall = System.nanoTime();
		for (int round = 1; !this.over; round++) {
			Waits.sleep(500);
			long before = head;
			head = this.cluster.whileUp(() -> this.cluster.audit().head());
			lastGrowth = (head != before) ? System.nanoTime() : lastGrowth;
			if (System.nanoTime() - lastGrowth > 2 * Waits.LONGEST.toNanos()) {
				violations.add(Violations.Rule.STALLED, "the log stopped growing at " + head);
			}
			// Every further wait for what has stalled would take as long again.
			if (violations.counts().containsKey(Violations.Rule.STALLED)) {
				return;
			}
			long faults = this.counts.values().stream().mapToLong(Long::longValue).sum();
			if (round % 40 == 0) {
				System.err.printf(Locale.ROOT, "%,d faults, %,d log entries%n", faults, head);
			}
			// Some entries are notices, and a last failover may yet take some away.
			long entries = this.settings.messages() + this.settings.messages() / 100;
			if (faults < this.settings.faults() || head < entries) {
				lastTooSmall = System.nanoTime();
			}
			else if (this.counts.size() == this.settings.kinds().size()
					|| System.nanoTime() - lastTooSmall > LONGEST_OVERTIME.toNanos()) {
				return;
			}
		}
	}

}
