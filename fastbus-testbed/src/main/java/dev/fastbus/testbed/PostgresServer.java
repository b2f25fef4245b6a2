package dev.fastbus.testbed;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;

/**
 * A real PostgreSQL on loopback, with its data in a temporary directory. It runs the
 * binaries on the class path, or those in the directory named by the system property
 * {@code fastbus.postgres.bin} or the variable {@code FASTBUS_POSTGRES_BIN}. The
 * superuser is trusted; every other role needs its password.
 */
public final class PostgresServer implements AutoCloseable {

	static final String SUPERUSER = "postgres";

	private static final String ACCESS_RULES = """
			host all,replication postgres 127.0.0.1/32 trust
			host all all 127.0.0.1/32 scram-sha-256
			""";

	private static @Nullable PostgresServer shared;

	private final PostgresBinaries binaries;

	private final Map<String, String> settings;

	private final Map<String, String> templates = new ConcurrentHashMap<>();

	private final int port = Loopback.freePort();

	private final Path directory = Commands.temporaryDirectory("fastbus-postgres");

	private final Path data = this.directory.resolve("data");

	private final ExitHook exitHook = new ExitHook(this::close);

	private @Nullable Daemon daemon;

	private boolean closed;

	private PostgresServer(PostgresBinaries binaries, Map<String, String> settings) {
		this.binaries = binaries;
		this.settings = Map.copyOf(settings);
	}

	public static Builder builder() {
		return new Builder();
	}

	/**
	 * Returns this JVM's common server. Tests that stop or reconfigure one build their
	 * own. A query fails on it if its estimated cost calls for JIT compilation, which the
	 * embedded binaries lack and others spend up to a second on.
	 */
	public static synchronized PostgresServer shared() {
		if (shared == null) {
			// Any library will do that is there and is no provider.
			shared = builder().setting("jit", "on").setting("jit_provider", "plpgsql").start();
		}
		return shared;
	}

	public int port() {
		return this.port;
	}

	/** Creates an empty database with a unique name. */
	public TestDatabase createDatabase() {
		return copyOf("template1");
	}

	/**
	 * Creates a database with contents that are slow to make, by copying a template.
	 * @param template names the contents
	 * @param fill makes them, the first time that this server is asked for the template
	 */
	public TestDatabase createDatabase(String template, Consumer<TestDatabase> fill) {
		return copyOf(this.templates.computeIfAbsent(template, (key) -> {
			TestDatabase database = createDatabase();
			fill.accept(database);
			return database.name();
		}));
	}

	private TestDatabase copyOf(String template) {
		String name = TestDatabase.uniqueName("test");
		maintenanceDatabase().execute("CREATE DATABASE " + name + " TEMPLATE " + template);
		return new TestDatabase(this, name);
	}

	/**
	 * Starts the server on the same port and data, unless it is running, and waits for
	 * it.
	 */
	public synchronized void start() {
		if (this.closed) {
			throw new IllegalStateException("The server is closed");
		}
		if (isRunning()) {
			return;
		}
		stop();
		Daemon started = new Daemon(
				Commands.unprivileged(this.binaries.program("postgres"), "-D", this.data.toString()), this.directory,
				"QUIT");
		this.daemon = started;
		started.awaitReady(() -> acceptsConnections(started.pid()));
	}

	/** Shuts down cleanly, ending open sessions with 57P01. */
	public synchronized void stop() {
		if (this.daemon != null) {
			this.daemon.stop("INT");
		}
	}

	public synchronized void restart() {
		stop();
		start();
	}

	/** Kills every process of the server with SIGKILL. {@link #start()} then recovers. */
	public synchronized void crash() {
		if (this.daemon != null) {
			this.daemon.kill();
		}
	}

	public synchronized boolean isRunning() {
		return this.daemon != null && this.daemon.isAlive();
	}

	/** Returns what the server has logged, over all its runs. */
	public synchronized String log() {
		return (this.daemon != null) ? this.daemon.log() : "";
	}

	/** Returns whether the binaries include pg_basebackup, as only installed ones do. */
	public boolean supportsStandby() {
		return this.binaries.has("pg_basebackup");
	}

	/**
	 * Starts a streaming hot standby, which {@code synchronous_standby_names} knows as
	 * {@code standby}.
	 */
	public PostgresServer createStandby() {
		return createStandby(this.port);
	}

	/**
	 * Starts a standby that streams through a port, such as a proxy's that can make it
	 * lag.
	 */
	public PostgresServer createStandby(int upstreamPort) {
		if (!supportsStandby()) {
			throw new IllegalStateException(
					"A standby needs pg_basebackup. Set fastbus.postgres.bin to the bin directory of an installed PostgreSQL.");
		}
		// Unlike a slot, this keeps a bounded amount of WAL once the standby has gone.
		maintenanceDatabase().execute("ALTER SYSTEM SET wal_keep_size = '1GB'");
		maintenanceDatabase().execute("SELECT pg_reload_conf()");
		Map<String, String> inherited = new HashMap<>(this.settings);
		// Once promoted, it would wait for a standby of its own.
		inherited.remove("synchronous_standby_names");
		inherited.put("primary_conninfo",
				"host=%s port=%s user=%s application_name=standby".formatted(Loopback.HOST, upstreamPort, SUPERUSER));
		inherited.put("wal_retrieve_retry_interval", "100ms");
		return new PostgresServer(this.binaries, inherited).launch(this::copyAsStandby, true);
	}

	/** Waits until this standby has replayed all that its primary has flushed so far. */
	public void catchUpWith(PostgresServer primary) {
		String flushed = primary.maintenanceDatabase().queryStrings("SELECT pg_current_wal_flush_lsn()").get(0);
		awaitTrue("the standby to catch up", "pg_last_wal_replay_lsn() >= '" + flushed + "'");
	}

	/**
	 * Freezes what this standby's readers see. It still receives and flushes WAL, so
	 * synchronous commits go on unless they wait for {@code remote_apply}.
	 */
	public void pauseReplay() {
		maintenanceDatabase().execute("SELECT pg_wal_replay_pause()");
		awaitTrue("replay to pause", "pg_get_wal_replay_pause_state() = 'paused'");
	}

	public void resumeReplay() {
		maintenanceDatabase().execute("SELECT pg_wal_replay_resume()");
	}

	/** Makes this standby a primary, and waits until it accepts writes. */
	public void promote() {
		if (maintenanceDatabase().queryLong("SELECT pg_promote()::int") != 1) {
			throw new IllegalStateException("The standby wasn't promoted:\n" + log());
		}
	}

	/** Stops the server at once and deletes its data. */
	@Override
	public synchronized void close() {
		if (this.closed) {
			return;
		}
		this.closed = true;
		if (this.daemon != null) {
			this.daemon.quit();
		}
		Commands.delete(this.directory);
		this.exitHook.cancel();
	}

	TestDatabase maintenanceDatabase() {
		return new TestDatabase(this, "postgres");
	}

	private void awaitTrue(String what, String condition) {
		Waits.until(what, () -> maintenanceDatabase().queryLong("SELECT (" + condition + ")::int") == 1);
	}

	private synchronized PostgresServer launch(Consumer<Path> createCluster, boolean closeOnShutdown) {
		try {
			if (closeOnShutdown) {
				this.exitHook.register();
			}
			createCluster.accept(this.data);
			Commands.write(this.data.resolve("pg_hba.conf"), ACCESS_RULES);
			// In the file, not on the command line, so that ALTER SYSTEM can override
			// them.
			Commands.write(this.data.resolve("postgresql.conf"), configuration());
			start();
			return this;
		}
		catch (RuntimeException ex) {
			close();
			throw ex;
		}
	}

	private String configuration() {
		Map<String, String> all = new TreeMap<>(this.settings);
		all.put("listen_addresses", Loopback.HOST);
		all.put("port", Integer.toString(this.port));
		all.put("unix_socket_directories", "");
		StringBuilder text = new StringBuilder();
		all.forEach((name, value) -> text.append(name).append(" = '").append(value.replace("'", "''")).append("'\n"));
		return text.toString();
	}

	private void copyAsStandby(Path target) {
		Commands.run(Commands.unprivileged(this.binaries.program("pg_basebackup"), "--pgdata=" + target,
				"--host=" + Loopback.HOST, "--port=" + this.port, "--username=" + SUPERUSER, "--checkpoint=fast",
				"--no-sync"));
		Commands.write(target.resolve("postgresql.auto.conf"), "");
		Commands.write(target.resolve("standby.signal"), "");
	}

	private boolean acceptsConnections(long pid) {
		try {
			// After a crash the old file still says "ready", so the pid has to match too.
			List<String> lines = Files.readAllLines(this.data.resolve("postmaster.pid"));
			return lines.size() >= 8 && lines.get(0).equals(Long.toString(pid)) && lines.get(7).startsWith("ready");
		}
		catch (IOException ex) {
			return false;
		}
	}

	/** Chooses the settings of a new server. */
	public static final class Builder {

		private final Map<String, String> settings = new HashMap<>(Map.of("fsync", "off", "synchronous_commit", "on",
				"max_connections", "200", "lc_messages", "C", "password_encryption", "scram-sha-256"));

		private boolean closeOnShutdown = true;

		private Builder() {
		}

		/**
		 * Turns fsync on. Without it commits survive a crash of the server, but not of
		 * the host.
		 */
		public Builder durable(boolean durable) {
			return setting("fsync", durable ? "on" : "off");
		}

		/** Sets a parameter of {@code postgresql.conf}. */
		public Builder setting(String name, String value) {
			this.settings.put(name, value);
			return this;
		}

		/**
		 * Pass {@code false} if another shutdown hook, such as Spring's, still needs the
		 * server. If nothing closes it, it then stops just after the JVM has gone.
		 */
		public Builder closeOnShutdown(boolean closeOnShutdown) {
			this.closeOnShutdown = closeOnShutdown;
			return this;
		}

		/** Creates a cluster and returns once it accepts connections. */
		public PostgresServer start() {
			PostgresBinaries binaries = PostgresBinaries.locate();
			return new PostgresServer(binaries, this.settings).launch(binaries::initialize, this.closeOnShutdown);
		}

	}

}
