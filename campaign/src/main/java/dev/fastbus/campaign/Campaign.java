package dev.fastbus.campaign;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;

import dev.fastbus.campaign.check.Checker;
import dev.fastbus.campaign.check.Evidence;
import dev.fastbus.campaign.check.Figures;
import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;
import org.slf4j.LoggerFactory;

/**
 * Runs workers through faults, lets them come to rest, and checks what they recorded. It
 * exits with 0 if the promise held, 1 if it didn't and 2 if the campaign couldn't run.
 */
public final class Campaign {

	static final int INSTANCES = 3;

	private final Settings settings;

	private final Cluster cluster;

	private final Violations violations = new Violations();

	private final AtomicInteger lives = new AtomicInteger();

	private final List<Instance> instances;

	private Campaign(Settings settings, Cluster cluster) {
		this.settings = settings;
		this.cluster = cluster;
		this.instances = IntStream.rangeClosed(1, INSTANCES)
			.mapToObj((number) -> new Instance(number, settings, cluster,
					() -> new LifeFiles(settings.directory(), this.lives.incrementAndGet())))
			.toList();
	}

	public static void main(String[] args) throws IOException {
		Thread.currentThread().setUncaughtExceptionHandler((thread, ex) -> {
			LoggerFactory.getLogger(Campaign.class).error("The campaign could not finish", ex);
			System.exit(2);
		});
		Settings settings;
		try {
			settings = Settings.parse(args);
		}
		catch (IllegalArgumentException ex) {
			System.err.println(ex.getMessage() + "\n" + Settings.USAGE);
			System.exit(2);
			return;
		}
		System.err.println("Seed " + settings.seed() + ", recording in " + settings.directory());
		Report report = run(settings);
		System.out.println(report.toMarkdown());
		if (report.passed() && !report.faults().keySet().containsAll(settings.kinds())) {
			System.err
				.println("Some kinds of fault never met their moment. Raise --rate, or leave them out of --kinds.");
			System.exit(2);
		}
		System.exit(report.passed() ? 0 : 1);
	}

	static Report run(Settings settings) throws IOException {
		try (Cluster cluster = settings.store().start()) {
			Campaign campaign = new Campaign(settings, cluster);
			// A frozen worker would not notice that its input has ended.
			Thread killer = new Thread(campaign::killWorkers);
			Runtime.getRuntime().addShutdownHook(killer);
			try {
				return campaign.run();
			}
			finally {
				campaign.killWorkers();
				Runtime.getRuntime().removeShutdownHook(killer);
				cluster.keepLogs(settings.directory());
			}
		}
	}

	private Report run() throws IOException {
		long start = System.nanoTime();
		this.cluster.audit().createTables();
		inParallel(this.instances, Instance::launch);
		this.cluster.audit().watchLog();
		this.cluster.sabotage(this.settings.sabotage());
		this.instances.forEach((instance) -> instance.tell("go"));
		Map<FaultKind, Long> faults;
		try (PrintStream timeline = new PrintStream(this.settings.directory().resolve("faults.log").toFile(),
				StandardCharsets.UTF_8)) {
			faults = new Nemesis(this.settings, this.cluster, timeline).run(this.instances, this.violations);
		}
		long head = comeToRest();
		List<Evidence.Life> recorded = new ArrayList<>();
		for (int life = 1; life <= this.lives.get(); life++) {
			recorded.add(Evidence.Life.read(new LifeFiles(this.settings.directory(), life)));
		}
		Figures figures = Checker.check(this.cluster.evidence(recorded, head), this.violations);
		this.cluster.check(this.violations);
		return new Report(this.settings, Duration.ofNanos(System.nanoTime() - start), faults, figures, this.violations);
	}

	/**
	 * With the faults over, everything must drain and every receiver must catch up.
	 * @return the sequence that they caught up to
	 */
	private long comeToRest() {
		Audit audit = this.cluster.audit();
		onEach((instance) -> expect(instance.tell("quiesce"), instance + " did not drain"));
		expect(Waits.happens(audit::stagingIsEmpty), "committed messages stayed in the staging table");
		long head = audit.head();
		String catchUp = "catch-up " + head + " " + audit.lastToArrive();
		onEach((instance) -> expect(instance.tell(catchUp), instance + " did not catch up"));
		expect(Waits.happens(() -> audit.durableListenerHasPassed(head)), "the durable listener did not catch up");
		if (audit.hasPartitions()) {
			int owners = (int) this.instances.stream().filter((instance) -> !instance.isOld()).count();
			List<Long> even = Collections.nCopies(owners, (long) Listener.PARTITIONS / owners);
			if (!Waits.happens(() -> audit.partitionsOfEachOwner().equals(even))) {
				this.violations.add(Violations.Rule.UNEVEN, "the workers own " + audit.partitionsOfEachOwner());
			}
		}
		onEach(Instance::stop);
		return head;
	}

	private void onEach(Consumer<Instance> step) {
		inParallel(this.instances, (instance) -> instance.attempt(this.violations, () -> step.accept(instance)));
	}

	private void expect(boolean progress, String otherwise) {
		if (!progress) {
			this.violations.add(Violations.Rule.STALLED, otherwise);
		}
	}

	private void killWorkers() {
		this.instances.forEach(Instance::close);
	}

	static <T> void inParallel(List<T> items, Consumer<T> action) {
		CompletableFuture
			.allOf(items.stream()
				.map((item) -> CompletableFuture.runAsync(() -> action.accept(item),
						(task) -> new Thread(task).start()))
				.toArray(CompletableFuture<?>[]::new))
			.join();
	}

}
