package dev.fastbus.campaign;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

import dev.fastbus.campaign.check.AuditedLog;
import dev.fastbus.campaign.check.Evidence;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;

/**
 * The current primary, the workers' links to it, and what earlier primaries took with
 * them.
 */
final class PostgresCluster implements Cluster {

	private static final int MOST_BACKEND_CRASHES = 4;

	private final List<FaultProxy> links = new CopyOnWriteArrayList<>();

	private final List<AuditedLog.Tail> tails = new CopyOnWriteArrayList<>();

	private final Set<Long> everCommitted = ConcurrentHashMap.newKeySet();

	// Held for writing while the database is down or cannot commit.
	private final ReadWriteLock outage = new ReentrantReadWriteLock(true);

	// Frequent checkpoints keep crash recovery short.
	private volatile PostgresServer primary = PostgresServer.builder()
		.setting("max_wal_size", "64MB")
		.setting("min_wal_size", "32MB")
		.setting("max_connections", "300")
		.start();

	private final TestDatabase database = this.primary.createDatabase();

	private PostgresCluster() {
	}

	static PostgresCluster start() {
		PostgresCluster cluster = new PostgresCluster();
		if (!cluster.primary.supportsStandby()) {
			cluster.close();
			throw new IllegalStateException(
					"Failovers need pg_basebackup. Set FASTBUS_POSTGRES_BIN to an installed PostgreSQL's bin directory.");
		}
		return cluster;
	}

	private TestDatabase database() {
		return this.database.on(this.primary);
	}

	@Override
	public PostgresAudit audit() {
		return new PostgresAudit(database());
	}

	@Override
	public FaultProxy newLink() {
		FaultProxy link = FaultProxy.start(this.primary.port());
		this.links.add(link);
		return link;
	}

	@Override
	public <T> T whileUp(Supplier<T> action) {
		this.outage.readLock().lock();
		try {
			return action.get();
		}
		finally {
			this.outage.readLock().unlock();
		}
	}

	@Override
	public List<String> workerArguments(FaultProxy link) {
		return List.of("--spring.datasource.url=" + database().url(link.port()),
				"--spring.datasource.username=" + database().username());
	}

	@Override
	public Requests requests() {
		return PostgresInternals.REQUESTS;
	}

	@Override
	public void sabotage(Sabotage sabotage) {
		if (sabotage == Sabotage.FENCE) {
			rewrite(PostgresInternals.APPEND_SOURCE, PostgresInternals.IS_FENCED, "false");
		}
		else if (sabotage == Sabotage.TICKETS) {
			rewrite(PostgresInternals.APPEND_SOURCE, PostgresInternals.IS_REPEAT, "false");
		}
		else if (sabotage == Sabotage.PARTITIONS) {
			rewrite(PostgresInternals.ADVANCE_SOURCE, PostgresInternals.IS_CURRENT, "sequence IS NOT NULL");
		}
	}

	private void rewrite(String source, String condition, String replacement) {
		String function = database().queryStrings(source).get(0);
		if (!function.contains(condition)) {
			throw new IllegalStateException("The function does not test " + condition);
		}
		database().execute(function.replace(condition, replacement));
	}

	@Override
	public boolean inject(FaultKind kind, Random random) {
		switch (kind) {
			case CRASH -> crash();
			case RESTART -> outage(this.primary::restart);
			case BACKEND_CRASH -> {
				return crashBackend();
			}
			// 0.1.0 takes a server that is behind for a reset log.
			case STANDBY_READS ->
				misroute(random.nextInt(Instance.OLD_ONES, Campaign.INSTANCES), random.nextInt(1_000, 4_000));
			default -> failOver(kind == FaultKind.LAGGING_FAILOVER, random.nextInt(200, 1_400));
		}
		return true;
	}

	private void crash() {
		outage(() -> {
			this.primary.crash();
			this.primary.start();
		});
	}

	/**
	 * Crashes a committing backend, a few times if need be.
	 * @return whether a transaction id was given out again
	 */
	private boolean crashBackend() {
		AtomicBoolean reissued = new AtomicBoolean();
		for (int tries = 0; tries < MOST_BACKEND_CRASHES && !reissued.get(); tries++) {
			outage(() -> reissued.set(new BackendCrash(database()).run()));
		}
		return reissued.get();
	}

	/**
	 * Leads one link to a standby whose replay is paused, as a stale name or a load
	 * balancer would. No history is lost.
	 */
	private void misroute(int number, long millis) {
		FaultProxy link = this.links.get(number);
		try (PostgresServer standby = this.primary.createStandby()) {
			standby.pauseReplay();
			// Receivers get ahead of it meanwhile.
			Waits.sleep(300);
			link.retarget(standby.port());
			link.cutAll();
			Waits.sleep(millis);
			link.retarget(this.primary.port());
		}
	}

	/**
	 * Clones a standby, starves it for a while, kills the primary and promotes the
	 * standby.
	 */
	private void failOver(boolean lagging, long starveMillis) {
		try (PostgresServer old = this.primary; FaultProxy replication = FaultProxy.start(old.port())) {
			PostgresServer standby = old.createStandby(replication.port());
			Waits.until("the standby to stream", () -> exists("pg_stat_replication WHERE state = 'streaming'"));
			if (!lagging) {
				makeSynchronous(replication);
			}
			AtomicLong shared = new AtomicLong();
			outage(() -> {
				replication.silence();
				Waits.sleep(starveMillis);
				old.crash();
				replication.refuse();
				standby.promote();
				this.primary = standby;
				shared.set(audit().head());
				this.links.forEach((link) -> link.retarget(standby.port()));
			});
			// No worker can reach it any more.
			old.start();
			keepTail(new PostgresAudit(this.database.on(old)), shared.get(), lagging);
		}
	}

	private void makeSynchronous(FaultProxy replication) {
		database().execute("ALTER SYSTEM SET synchronous_standby_names = 'standby'");
		database().execute("SELECT pg_reload_conf()");
		// Only a commit that is seen waiting proves that the setting is in force.
		replication.delay(Duration.ofMillis(50));
		Waits.until("a commit to wait for the standby", () -> {
			// The workers may have stalled.
			CompletableFuture<?> own = CompletableFuture.runAsync(this::commitBarrier);
			boolean seen = Waits.happens(Duration.ofMillis(200),
					() -> exists("pg_stat_activity WHERE wait_event = 'SyncRep'"));
			own.join();
			return seen;
		});
		replication.restore();
		// Once this commits, the standby also has all that was acknowledged without it.
		commitBarrier();
	}

	private void commitBarrier() {
		database().execute("INSERT INTO campaign.barrier VALUES (now())");
	}

	private boolean exists(String rows) {
		return database().queryLong("SELECT count(*) FROM " + rows) > 0;
	}

	private void keepTail(PostgresAudit old, long shared, boolean lagging) {
		List<AuditedLog.Batch> batches = old.batchesAfter(shared);
		if (!batches.isEmpty()) {
			this.tails.add(new AuditedLog.Tail(lagging, batches));
		}
		if (lagging) {
			this.everCommitted.addAll(old.committed());
		}
	}

	private void outage(Runnable action) {
		this.outage.writeLock().lock();
		try {
			action.run();
		}
		finally {
			this.outage.writeLock().unlock();
		}
	}

	@Override
	public Evidence evidence(List<Evidence.Life> lives, long caughtUpTo) {
		PostgresAudit audit = audit();
		Set<Long> committed = audit.committed();
		this.everCommitted.addAll(committed);

		return new Evidence(new AuditedLog(audit.batchesAfter(0), List.copyOf(this.tails)), committed,
				this.everCommitted, lives, audit.ledger("ledger", caughtUpTo),
				audit.hasPartitions() ? audit.ledger("keyed", caughtUpTo) : List.of(), audit.priceVersions());
	}

	@Override
	public void close() {
		this.links.forEach(FaultProxy::close);
		this.primary.close();
	}

}
