package dev.fastbus.campaign;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.worker.InjectedErrors.Site;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.Partway;

/**
 * Injects one fault at a time into one instance or its link, and heals it.
 */
final class InstanceFaults {

	// An Error ends a thread of 0.1.0 for good.
	private static final Set<FaultKind> SPARED_WHEN_OLD = Set.of(FaultKind.DRIVER_ERROR, FaultKind.THREAD_ERROR);

	private static final Set<FaultKind> AWAIT_PROGRESS = Set.of(FaultKind.STUCK_REQUEST, FaultKind.THREAD_ERROR,
			FaultKind.FREEZE);

	private final Instance instance;

	private final FaultProxy link;

	private final Shared shared;

	private final Requests requests;

	private final Random random;

	InstanceFaults(Instance instance, Shared shared, Random random) {
		this.instance = instance;
		this.link = instance.link();
		this.shared = shared;
		this.requests = shared.cluster().requests();
		this.random = random;
	}

	/**
	 * Injects a fault.
	 * @return {@code false} if it met no statement, or its turn had not come
	 */
	boolean inject(FaultKind kind) {
		this.instance.running().requireAlive();
		if (this.instance.isOld() && SPARED_WHEN_OLD.contains(kind)) {
			return false;
		}
		if (AWAIT_PROGRESS.contains(kind) && this.shared.cluster().isElecting()) {
			return false;
		}
		switch (kind) {
			case CUT -> this.link.cutAll();
			case REFUSE -> impair(this.link::refuse, this.random.nextInt(50, 900));
			case DELAY -> impair(() -> this.link.delay(Duration.ofMillis(this.random.nextInt(5, 200))),
					this.random.nextInt(100, 700));
			case SILENCE -> impair(this.random.nextBoolean() ? this.link::silence : this.link::silenceExisting,
					this.random.nextInt(100, 1_300));
			case LONG_SILENCE -> impair(this.link::silence, this.random.nextInt(2_200, 3_500));
			case LOST_REQUEST -> {
				return trap(this.link::cutBefore);
			}
			case LOST_REPLY -> {
				return trap(this.link::cutAfterCommit);
			}
			case LATE_STATEMENT -> {
				return delayStatements();
			}
			case TORN_REQUEST -> {
				return trap((marker) -> this.link.cutPartway(marker, somePoint()));
			}
			case STUCK_REQUEST -> {
				return this.shared.cluster().whileUp(this::silenceRequest);
			}
			case DRIVER_ERROR -> {
				return (this.random.nextInt(3) == 0) ? throwError(Site.REPLAY, this.random.nextInt(1, 20))
						: throwError(Site.DRIVER, this.random.nextInt(1, 60));
			}
			case THREAD_ERROR -> {
				return throwError(this.random.nextBoolean() ? Site.LOGGER : Site.METER, this.random.nextInt(1, 4));
			}
			case FREEZE -> {
				return this.shared.freezing().tryRun(kind, this::freeze);
			}
			case KILL -> {
				return this.shared.replacing().tryRun(kind, () -> replace(this.instance::close));
			}
			case REDEPLOY -> {
				return this.shared.replacing().tryRun(kind, () -> replace(this.instance::stop));
			}
			default -> throw new IllegalArgumentException(kind + " is a fault of the database");
		}
		return true;
	}

	private void impair(Runnable impairment, long millis) {
		impairment.run();
		Waits.sleep(millis);
		// What was sent meanwhile is either lost, or arrives after its sender gave up.
		if (this.random.nextInt(3) == 0) {
			this.link.cutAll();
		}
		this.link.restore();
	}

	private boolean trap(Function<String, Fault> arm) {
		List<Fault> traps = appendsAnd(4, otherStatement()).map(arm).toList();
		Waits.happens(Duration.ofMillis(400), () -> traps.stream().allMatch(Fault::hasHappened));
		this.link.disarm();
		return traps.stream().anyMatch(Fault::hasHappened);
	}

	private Stream<String> appendsAnd(int appends, String other) {
		return Stream.concat(Stream.generate(this.requests::append).limit(appends), Stream.of(other));
	}

	private String otherStatement() {
		return this.requests.others().get(this.random.nextInt(this.requests.others().size()));
	}

	private Partway somePoint() {
		return this.requests.somePoint().apply(this.random);
	}

	private boolean silenceRequest() {
		List<Fault> traps = Stream.of(this.requests.append(), otherStatement())
			.map((marker) -> this.link.silencePartway(marker, somePoint()))
			.toList();
		Waits.happens(Duration.ofMillis(400), () -> traps.stream().allMatch(Fault::hasHappened));
		this.link.disarm();
		impair(() -> expectOthersToGoOn("while a request of " + this.instance + " was silent"), 0);
		return traps.stream().anyMatch(Fault::hasHappened);
	}

	private boolean throwError(Site site, int call) {
		if (site == Site.LOGGER) {
			// Little is logged while all is well.
			Stream.of(this.requests.append(), this.requests.read(), otherStatement())
				.forEach(this.link::cutAfterCommit);
		}
		boolean thrown = this.instance.tell("throw " + site + " " + call);
		this.link.disarm();
		// Outages of the database, one after another, could use up the wait.
		if (thrown && !this.shared.cluster().whileUp(() -> this.instance.tell("go-on"))) {
			this.shared.violations().add(Violations.Rule.STALLED, this.instance + " after an Error from the " + site);
		}
		return thrown;
	}

	private boolean delayStatements() {
		List<Held> traps = appendsAnd(8, this.requests.fence()).skip(this.random.nextInt(3))
			.map(this.link::holdNext)
			.toList();
		Waits.sleep(this.random.nextInt(60, 200));
		this.link.disarm();
		Waits.sleep(this.random.nextInt(50, 400));
		boolean any = false;
		for (Held held : traps) {
			try {
				held.release();
				any = true;
			}
			catch (IllegalStateException expected) {
				// It met no statement, or the server has gone since.
			}
		}
		return any;
	}

	private void freeze() {
		long least = this.random.nextInt(100, 1_500);
		this.shared.cluster().whileUp(() -> this.instance.running().whileFrozen(() -> {
			Waits.sleep(least);
			return expectOthersToGoOn("while " + this.instance + " was frozen");
		}));
	}

	/**
	 * Waits until a message that comes from here on has been stored, read and durably
	 * handled.
	 */
	private boolean expectOthersToGoOn(String when) {
		Audit audit = this.shared.cluster().audit();
		long head = audit.head();
		boolean wentOn = Waits.happens(() -> audit.ledgerHead() > head);
		if (!wentOn) {
			this.shared.violations()
				.add(Violations.Rule.STALLED, ((audit.head() > head) ? "the durable listener, " : "the log, ") + when);
		}
		return wentOn;
	}

	// A bad link first fills the queues and the spool.
	private void replace(Runnable end) {
		if (this.random.nextBoolean()) {
			this.link.silence();
			Waits.sleep(200);
		}
		end.run();
		this.link.restore();
		this.instance.launch();
		this.instance.tell("go");
	}

	/**
	 * What all instances share. At most one is frozen and one is being replaced.
	 */
	record Shared(Cluster cluster, Violations violations, Ration freezing, Ration replacing) {

		Shared(Cluster cluster, Violations violations) {
			this(cluster, violations, new Ration(Duration.ofSeconds(3)), new Ration(Duration.ofSeconds(6)));
		}

	}

}
