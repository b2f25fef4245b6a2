package dev.fastbus.campaign;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.campaign.JetStreamInternals.Attempt;
import dev.fastbus.campaign.check.AuditedLog;
import dev.fastbus.campaign.check.Evidence;
import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Prices;
import dev.fastbus.jetstream.JetStreamStore;
import dev.fastbus.store.Append;
import dev.fastbus.store.StartupMode;
import dev.fastbus.store.Store;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Locks;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.NatsCluster;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import io.nats.client.Connection;
import io.nats.client.ErrorListener;
import io.nats.client.JetStreamApiException;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.ClusterInfo;
import org.jspecify.annotations.Nullable;

/**
 * Three NATS servers for the bus, and a PostgreSQL that no fault hits for the workers'
 * own tables.
 */
final class JetStreamCluster implements Cluster {

	// As the workers set fastbus.cluster.lease. No eviction commits with its transaction.
	private static final Duration LEASE = Duration.ofMillis(1500);

	private static final Duration LONGEST_RECOVERY = Duration.ofSeconds(90);

	private final List<FaultProxy> links = new CopyOnWriteArrayList<>();

	// Held for writing while a stream may have no leader.
	private final ReentrantReadWriteLock outage = new ReentrantReadWriteLock(true);

	private final Map<UUID, Attempt> lastAttempts = new ConcurrentHashMap<>();

	// The workers' largest unit must fit.
	private final NatsCluster servers = NatsCluster.startWithProxies("max_payload: 4MB");

	private final PostgresServer postgres = PostgresServer.builder().start();

	private final PostgresAudit tables = new PostgresAudit(this.postgres.createDatabase());

	private final Store store = JetStreamStore.at(this.servers.urls()).startupMode(StartupMode.WAIT).build();

	private final JetStreamAudit audit = new JetStreamAudit(this.tables, this.store);

	private volatile Sabotage sabotage = Sabotage.NONE;

	private volatile @Nullable Store saboteur;

	private JetStreamCluster() {
	}

	static JetStreamCluster start() {
		JetStreamCluster cluster = new JetStreamCluster();
		cluster.store.start((event) -> {
		});
		return cluster;
	}

	@Override
	public FaultProxy newLink() {
		List<NatsServer> all = this.servers.servers();
		FaultProxy link = all.get(this.links.size() % all.size()).newProxy(this::passing);
		this.links.add(link);
		return link;
	}

	private void passing(byte[] request, int payload) {
		Attempt attempt = Attempt.in(request, payload);
		if (attempt != null && attempt.isBatch()) {
			this.audit.copy(attempt);
		}
		if (this.sabotage == Sabotage.PARTITIONS) {
			JetStreamInternals.dropCondition(request, payload);
		}
		else if (this.sabotage == Sabotage.TICKETS && attempt != null && attempt.isBatch()) {
			attempt.forgetTicket();
		}
		else if (this.sabotage == Sabotage.FENCE && attempt != null) {
			storeWhatIsFenced(attempt);
		}
	}

	private void storeWhatIsFenced(Attempt attempt) {
		Attempt last = this.lastAttempts.put(attempt.writer(), attempt);
		Store store = this.saboteur;
		if (store != null && attempt.isFence() && last != null && last.isBatch()
				&& last.lastTicket() > attempt.lastTicket() && !last.messages().isEmpty()) {
			var unused = CompletableFuture.runAsync(() -> store.log()
				.append(new Append(UUID.randomUUID(), 0, 1, 1, last.messages(), null, List.of(), List.of()),
						JetStreamAudit.soon()));
		}
	}

	@Override
	public void sabotage(Sabotage sabotage) {
		this.sabotage = sabotage;
		if (sabotage == Sabotage.FENCE) {
			Store store = JetStreamStore.at(List.of(NatsServer.url(newLink().port()))).build();
			store.start((event) -> {
			});
			this.saboteur = store;
		}
	}

	@Override
	public List<String> workerArguments(FaultProxy link) {
		TestDatabase database = this.tables.database();
		return List.of("--spring.datasource.url=" + database.url(),
				"--spring.datasource.username=" + database.username(), "--fastbus.store=jetstream",
				"--fastbus.jetstream.servers=" + NatsServer.url(link.port()),
				// A write passes two more proxies and a quorum, after the other workers'
				// turns.
				"--fastbus.write-timeout=2s", "--fastbus.durable.lease=3s");
	}

	@Override
	public Requests requests() {
		return JetStreamInternals.REQUESTS;
	}

	@Override
	public Audit audit() {
		return this.audit;
	}

	@Override
	public <T> T whileUp(Supplier<T> action) {
		return Locks.get(this.outage.readLock(), action);
	}

	@Override
	public boolean isElecting() {
		return this.outage.isWriteLocked() || this.outage.hasQueuedThreads();
	}

	// An election takes up to ten seconds, and the bus should work for most of the time.
	@Override
	public int millisBetweenOutages(Random random) {
		return random.nextInt(15_000, 25_000);
	}

	@Override
	public boolean inject(FaultKind kind, Random random) {
		Locks.run(this.outage.writeLock(), () -> {
			String stream = (random.nextInt(4) == 0) ? JetStreamInternals.BUCKET : JetStreamInternals.LOG;
			NatsServer leader = this.servers
				.named(awaitLeader(stream, this.servers.servers(), JetStreamCluster::isWhole));
			switch (kind) {
				case CRASH -> without(leader, leader::kill, leader::start, random);
				case RESTART -> without(leader, leader::stop, leader::start, random);
				case LEADER_FROZEN -> without(leader, leader::freeze, leader::thaw, random);
				case LEADER_CUT_OFF ->
					without(leader, () -> this.servers.cutOff(leader), () -> this.servers.rejoin(leader), random);
				default -> throw new IllegalArgumentException(kind + " is no fault of JetStream's");
			}
			for (String each : List.of(JetStreamInternals.LOG, JetStreamInternals.BUCKET)) {
				awaitLeader(each, this.servers.servers(), JetStreamCluster::isWhole);
			}
		});
		return true;
	}

	/** Keeps a server away until the others lead both streams, and a little longer. */
	private void without(NatsServer server, Runnable begin, Runnable end, Random random) {
		List<NatsServer> others = this.servers.servers().stream().filter((each) -> !each.equals(server)).toList();
		// One worker's new connections still lead to it, as if it listed no other.
		lead(others, random);
		this.links.get(random.nextInt(this.links.size())).retarget(server.port());
		begin.run();
		for (String stream : List.of(JetStreamInternals.LOG, JetStreamInternals.BUCKET)) {
			awaitLeader(stream, others, (group) -> !this.servers.named(leaderOf(group)).equals(server));
		}
		Waits.sleep(random.nextInt(500, 2_500));
		end.run();
		lead(this.servers.servers(), random);
	}

	private void lead(List<NatsServer> targets, Random random) {
		this.links.forEach((link) -> link.retarget(targets.get(random.nextInt(targets.size())).port()));
	}

	private static boolean isWhole(ClusterInfo group) {
		return group.getReplicas() != null && group.getReplicas().stream().allMatch((replica) -> replica.isCurrent());
	}

	private static String leaderOf(ClusterInfo group) {
		return Objects.requireNonNullElse(group.getLeader(), "");
	}

	private String awaitLeader(String stream, List<NatsServer> asked, Predicate<ClusterInfo> wanted) {
		Options options = Options.builder().server(asked.get(0).url()).errorListener(new ErrorListener() {
		}).noReconnect().build();
		Object last = null;
		for (Deadline end = Deadline.after(LONGEST_RECOVERY); !end.hasPassed(); Waits.sleep(200)) {
			try (Connection connection = Nats.connect(options)) {
				ClusterInfo group = connection.jetStreamManagement().getStreamInfo(stream).getClusterInfo();
				if (group != null && !leaderOf(group).isEmpty() && wanted.test(group)) {
					return leaderOf(group);
				}
				last = group;
			}
			catch (IOException | JetStreamApiException | InterruptedException ex) {
				last = ex;
			}
		}
		throw new IllegalStateException("The stream " + stream + " did not recover: " + last);
	}

	@Override
	public Evidence evidence(List<Evidence.Life> lives, long caughtUpTo) {
		Set<Long> committed = this.tables.committed();
		List<Event> ledger = this.audit.firstCalls("ledger", caughtUpTo);
		List<Event> keyed = this.audit.firstCalls("keyed", caughtUpTo);
		Stream<List<Event>> ofWorkers = lives.stream()
			.flatMap((life) -> Stream.concat(life.sent().values().stream(), life.received().values().stream()));
		Set<Long> known = Stream.concat(ofWorkers, Stream.of(ledger, keyed))
			.flatMap(List::stream)
			.map(Event::batch)
			.collect(Collectors.toSet());
		List<AuditedLog.Tail> lost = hasServerLostTheLog() ? this.audit.lostTails(known) : List.of();
		return new Evidence(new AuditedLog(this.audit.batchesAfter(0), lost), committed, committed, lives, ledger,
				keyed, this.tables.priceVersions(), Prices.MAX_STALENESS.plus(LEASE));
	}

	// Only a server's own word excuses a loss. Receivers must then get a gap all the
	// same.
	private boolean hasServerLostTheLog() {
		return this.servers.servers()
			.stream()
			.anyMatch((server) -> server.log().contains(JetStreamInternals.LOG_RESET));
	}

	@Override
	public void check(Violations violations) {
		this.audit.check(violations, hasServerLostTheLog());
	}

	@Override
	public void keepLogs(Path directory) throws IOException {
		List<NatsServer> all = this.servers.servers();
		for (int i = 0; i < all.size(); i++) {
			Files.writeString(directory.resolve("server" + i + ".log"), all.get(i).log());
		}
	}

	@Override
	public void close() {
		this.audit.stop();
		Stream.of(this.store, this.saboteur).filter(Objects::nonNull).forEach(Store::close);
		this.links.forEach(FaultProxy::close);
		this.servers.close();
		this.postgres.close();
	}

}
