package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.Position;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Startup;
import dev.fastbus.support.Deadline;
import io.nats.client.api.ServerInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Readies the streams at start-up, and afterwards notices what is done to them from
 * outside, even while the bus is idle.
 */
final class Upkeep implements Startup.Target {

	static final Duration INTERVAL = Duration.ofSeconds(1);

	private static final Logger logger = LoggerFactory.getLogger(Upkeep.class);

	private static final String OLDEST_SERVER = "2.9.0";

	private static final String OLDEST_SOUND_CLUSTER = "2.10.0";

	private static final Duration TIMEOUT = Duration.ofSeconds(10);

	// Short, so that a leader that drops writes is looked at again soon.
	private static final Duration TIP_TIMEOUT = Duration.ofSeconds(4);

	// A new stream needs a moment to elect its leader.
	private static final Duration LONGEST_ELECTION = Duration.ofSeconds(20);

	private static final int ROUNDS_PER_CLOCK_READING = 10;

	private final Requests requests;

	private final StreamSetup logSetup;

	private final StreamSetup bucketSetup;

	private final RecordLog log;

	private final ServerClock clock;

	private final LeaderWatch logLeader;

	private final LeaderWatch bucketLeader;

	private String lastChange = "";

	private int rounds;

	private int failures;

	Upkeep(Requests requests, StreamSetup logSetup, StreamSetup bucketSetup, RecordLog log, ServerClock clock) {
		this.requests = requests;
		this.logSetup = logSetup;
		this.bucketSetup = bucketSetup;
		this.logLeader = logSetup.newLeaderWatch();
		this.bucketLeader = bucketSetup.newLeaderWatch();
		this.log = log;
		this.clock = clock;
	}

	@Override
	public Position attempt(Deadline deadline) {
		Deadline end = deadline.earlier(Deadline.after(LONGEST_ELECTION));
		while (true) {
			ServerInfo server = this.requests.link(deadline).server();
			requireSupported(server);
			try {
				return prepare(server, deadline.earlier(Deadline.after(TIMEOUT)));
			}
			catch (LogException ex) {
				LockSupport.parkNanos(100_000_000);
				if (!ex.kind().isRetryable() || end.hasPassed() || Thread.currentThread().isInterrupted()) {
					throw ex;
				}
			}
		}
	}

	private static void requireSupported(ServerInfo server) {
		if (server.isOlderThanVersion(OLDEST_SERVER)) {
			throw new DatabaseSetupException("The NATS server has version " + server.getVersion() + ".",
					"fastbus needs " + OLDEST_SERVER + " or later. Upgrade the server.", null);
		}
		// In a cluster, other servers may provide it.
		if (!server.isJetStreamAvailable() && !StreamSetup.isClustered(server)) {
			throw new DatabaseSetupException("The NATS server runs without JetStream.",
					"Start it with --jetstream and a --store_dir.", null);
		}
	}

	private Position prepare(ServerInfo server, Deadline deadline) {
		for (StreamSetup setup : List.of(this.bucketSetup, this.logSetup)) {
			Reply info = setup.ensure(server, deadline);
			setup.check(info);
			if (StreamSetup.isClustered(server) && info.object("config").number("num_replicas") < 3) {
				logger.warn("The stream {} has fewer than three replicas, so it cannot outlast the loss of a server",
						setup.stream().name());
			}
		}
		this.clock.synchronize(deadline);
		Position head = this.log.tip(deadline).header().head();
		if (StreamSetup.isClustered(server) && server.isOlderThanVersion(OLDEST_SOUND_CLUSTER)) {
			logger.warn("A cluster of NATS {} can stall or lose the log when its leader changes. Upgrade it to {} "
					+ "or later", server.getVersion(), OLDEST_SOUND_CLUSTER);
		}
		return head;
	}

	/** Takes one round. Only one thread does. */
	Duration step() {
		try {
			inspect(Deadline.after(TIMEOUT));
			this.failures = 0;
			return INTERVAL;
		}
		catch (LogException ex) {
			// A server that has lost its cluster refuses promptly, so no deadline leaves
			// it.
			if (++this.failures % 2 == 0) {
				this.requests.leaveServer();
			}
			throw ex;
		}
	}

	private void inspect(Deadline deadline) {
		ServerInfo server = this.requests.link(deadline).server();
		Reply info = this.logSetup.ensure(server, deadline);
		this.logLeader.check(info, deadline);
		Reply bucket = this.bucketSetup.ensure(server, deadline);
		this.bucketLeader.check(bucket, deadline);
		// An offset alone doesn't name a record: those of lost ones are given out again.
		String change = info.text("created") + info.object("state").text("last_ts");
		if (!change.equals(this.lastChange)) {
			this.lastChange = change;
			this.log.forgetTip();
		}
		long floor = this.log.tip(deadline.earlier(Deadline.after(TIP_TIMEOUT))).header().floor().offset();
		if (info.object("state").number("first_seq") > floor + 1) {
			this.log.mend(floor + 1, deadline);
		}
		if (++this.rounds % ROUNDS_PER_CLOCK_READING == 0) {
			this.clock.synchronize(deadline);
		}
		this.logSetup.check(info);
		this.bucketSetup.check(bucket);
	}

	@Override
	public @Nullable DatabaseSetupException explain(LogException failure) {
		return null;
	}

	@Override
	public String product() {
		return "NATS with JetStream";
	}

	@Override
	public String settings() {
		return "the servers, credentials and TLS settings under fastbus.jetstream";
	}

}
