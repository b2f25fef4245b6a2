package dev.fastbus.campaign;

import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

import dev.fastbus.campaign.check.AuditedLog;
import dev.fastbus.campaign.check.Evidence;
import dev.fastbus.support.Locks;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;

/**
 * The current MariaDB primary, the workers' links to it, and what earlier primaries took
 * with them. The workers' user has only the privileges that the manual lists.
 */
final class MySqlCluster implements Cluster {

	private static final String DATABASE = "campaign";

	private final List<FaultProxy> links = new CopyOnWriteArrayList<>();

	private final List<AuditedLog.Tail> tails = new CopyOnWriteArrayList<>();

	private final Set<Long> everCommitted = ConcurrentHashMap.newKeySet();

	// Held for writing while the database is down or cannot commit.
	private final ReadWriteLock outage = new ReentrantReadWriteLock(true);

	private volatile MySqlServer primary = MySqlServer.start(false, "--log-slave-updates", "--binlog-row-image=MINIMAL",
			"--binlog-format=ROW");

	private final String user;

	MySqlCluster() {
		this.primary.admin().execute("CREATE DATABASE " + DATABASE);
		this.user = database()
			.createUser("SELECT, INSERT, UPDATE, DELETE, EXECUTE, CREATE, INDEX, CREATE ROUTINE, ALTER ROUTINE");
	}

	private MySqlTestDatabase database() {
		return new MySqlTestDatabase(this.primary, DATABASE);
	}

	@Override
	public MySqlAudit audit() {
		return new MySqlAudit(database());
	}

	@Override
	public FaultProxy newLink() {
		FaultProxy link = FaultProxy.startForMySql(this.primary.port());
		this.links.add(link);
		return link;
	}

	@Override
	public <T> T whileUp(Supplier<T> action) {
		return Locks.get(this.outage.readLock(), action);
	}

	@Override
	public List<String> workerArguments(FaultProxy link) {
		// Unlike PostgreSQL's, this driver counts milliseconds.
		return List.of(
				"--spring.datasource.url=" + database().url("mariadb", link.port())
						+ "?socketTimeout=2000&connectTimeout=2000",
				"--spring.datasource.username=" + this.user, "--logging.level.org.mariadb.jdbc=error",
				"--spring.datasource.hikari.transaction-isolation=TRANSACTION_REPEATABLE_READ");
	}

	@Override
	public Requests requests() {
		return MySqlInternals.REQUESTS;
	}

	@Override
	public void sabotage(Sabotage sabotage) {
		if (sabotage == Sabotage.FENCE) {
			rewrite(MySqlInternals.APPEND, MySqlInternals.IS_FENCED, "FALSE");
		}
		else if (sabotage == Sabotage.TICKETS) {
			rewrite(MySqlInternals.APPEND, MySqlInternals.IS_REPEAT, "FALSE");
		}
		else if (sabotage == Sabotage.PARTITIONS) {
			rewrite(MySqlInternals.ADVANCE, MySqlInternals.IS_CURRENT, "TRUE");
		}
	}

	private void rewrite(String procedure, String condition, String replacement) {
		String source = database().query("SHOW CREATE PROCEDURE " + procedure, (row) -> row.getString(3)).get(0);
		if (!source.contains(condition)) {
			throw new IllegalStateException("The procedure does not test " + condition);
		}
		database().execute(source.replaceFirst("CREATE", "CREATE OR REPLACE").replace(condition, replacement));
	}

	@Override
	public boolean inject(FaultKind kind, Random random) {
		switch (kind) {
			case CRASH -> restartAfter(this.primary::crash);
			case RESTART -> restartAfter(this.primary::stop);
			case STANDBY_READS ->
				misroute(this.links.get(random.nextInt(Campaign.INSTANCES)), random.nextInt(1_000, 4_000));
			default -> failOver(kind == FaultKind.LAGGING_FAILOVER, random.nextInt(200, 1_400));
		}
		return true;
	}

	private void restartAfter(Runnable end) {
		Locks.run(this.outage.writeLock(), () -> {
			end.run();
			this.primary.start();
		});
	}

	/**
	 * Leads one link to a replica that has stopped, as a stale name or a load balancer
	 * would.
	 */
	private void misroute(FaultProxy link, long millis) {
		try (MySqlServer replica = this.primary.createReplica(this.primary.port())) {
			link.retarget(replica.port());
			link.cutAll();
			Waits.sleep(millis);
			link.retarget(this.primary.port());
		}
	}

	/**
	 * Clones a replica, starves it for a while, kills the primary and promotes the
	 * replica.
	 */
	private void failOver(boolean lagging, long starveMillis) {
		try (MySqlServer old = this.primary; FaultProxy replication = FaultProxy.startForMySql(old.port())) {
			MySqlServer replica = old.createReplica(replication.port());
			replica.admin().execute("SET GLOBAL rpl_semi_sync_slave_enabled = " + !lagging, "START SLAVE");
			catchUp(replica, old.admin().queryStrings("SELECT @@gtid_binlog_pos").get(0));
			if (!lagging) {
				makeSynchronous();
			}
			AtomicLong shared = new AtomicLong();
			Locks.run(this.outage.writeLock(), () -> {
				replication.silence();
				Waits.sleep(starveMillis);
				old.crash();
				replication.refuse();
				promote(replica);
				this.primary = replica;
				shared.set(audit().head());
				this.links.forEach((link) -> link.retarget(replica.port()));
			});
			// No worker can reach it any more.
			old.start();
			keepTail(new MySqlAudit(new MySqlTestDatabase(old, DATABASE)), shared.get(), lagging);
		}
	}

	private void makeSynchronous() {
		database().execute("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC",
				"SET GLOBAL rpl_semi_sync_master_timeout = 3600000", "SET GLOBAL rpl_semi_sync_master_enabled = ON");
		// Once a commit has been acknowledged, the replica also has all the earlier ones.
		Waits.until("a commit to wait for the replica", () -> {
			database().execute("INSERT INTO barrier VALUES (1)");
			return database().queryLong(
					"SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'RPL_SEMI_SYNC_MASTER_YES_TX'") > 0;
		});
	}

	private static void promote(MySqlServer replica) {
		MySqlTestDatabase admin = replica.admin();
		admin.execute("STOP SLAVE IO_THREAD");
		catchUp(replica, admin.query("SHOW SLAVE STATUS", (row) -> row.getString("Gtid_IO_Pos")).get(0));
		admin.execute("STOP SLAVE", "RESET SLAVE ALL", "SET GLOBAL read_only = OFF");
	}

	private static void catchUp(MySqlServer replica, String position) {
		if (replica.admin().queryLong("SELECT MASTER_GTID_WAIT('" + position + "', 50)") != 0) {
			throw new IllegalStateException("The replica did not reach " + position + ": " + replica.admin()
				.query("SHOW SLAVE STATUS", (row) -> row.getString("Last_IO_Error") + row.getString("Last_SQL_Error")));
		}
	}

	private void keepTail(MySqlAudit old, long shared, boolean lagging) {
		List<AuditedLog.Batch> batches = old.batchesAfter(shared);
		if (!batches.isEmpty()) {
			this.tails.add(new AuditedLog.Tail(lagging, batches));
		}
		if (lagging) {
			this.everCommitted.addAll(old.committed());
		}
	}

	@Override
	public Evidence evidence(List<Evidence.Life> lives, long caughtUpTo) {
		MySqlAudit audit = audit();
		Set<Long> committed = audit.committed();
		this.everCommitted.addAll(committed);
		return new Evidence(new AuditedLog(audit.batchesAfter(0), List.copyOf(this.tails)), committed,
				this.everCommitted, lives, audit.ledger("ledger", caughtUpTo), audit.ledger("keyed", caughtUpTo),
				audit.priceVersions());
	}

	@Override
	public void close() {
		this.links.forEach(FaultProxy::close);
		this.primary.close();
	}

}
