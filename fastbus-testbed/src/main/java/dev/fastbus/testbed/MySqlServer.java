package dev.fastbus.testbed;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

import org.jspecify.annotations.Nullable;

/**
 * A real MariaDB or MySQL on loopback, with the binary log on and its data in a temporary
 * directory. It runs the installed {@code mariadbd}, or the server in the directory named
 * by the system property {@code fastbus.mysql.bin} or the variable
 * {@code FASTBUS_MYSQL_BIN}. The user {@code root} has no password. MariaDB's driver must
 * be on the class path.
 */
public final class MySqlServer implements AutoCloseable {

	/** Why tests are skipped unless {@link #isInstalled()}. */
	public static final String MISSING = "MariaDB is not installed. Install mariadb-server, or set FASTBUS_MYSQL_BIN to a server's directory.";

	private static @Nullable MySqlServer shared;

	private final MySqlBinaries binaries;

	private final List<String> options;

	private final int port = Loopback.freePort();

	private final Path directory = Commands.temporaryDirectory("fastbus-mysql");

	private final Path data = this.directory.resolve("data");

	private @Nullable Daemon daemon;

	private MySqlServer(MySqlBinaries binaries, List<String> options) {
		this.binaries = binaries;
		this.options = options;
	}

	public static boolean isInstalled() {
		return MySqlBinaries.locate().isPresent();
	}

	/**
	 * Returns this JVM's common server. Tests that stop or reconfigure one start their
	 * own.
	 */
	public static synchronized MySqlServer shared() {
		if (shared == null) {
			shared = start(false);
		}
		return shared;
	}

	/**
	 * Starts a new server, which ends with this JVM at the latest.
	 * @param durable whether commits wait for the disk. Without that they survive a crash
	 * of the server, but not of the host
	 * @param options further options of the server's
	 */
	public static MySqlServer start(boolean durable, String... options) {
		MySqlBinaries binaries = MySqlBinaries.locate().orElseThrow(() -> new IllegalStateException(MISSING));
		List<String> all = new ArrayList<>(
				List.of("--log-bin=binlog", "--relay-log=relay", "--max-connections=300", "--innodb-use-native-aio=0",
						"--innodb-flush-log-at-trx-commit=" + (durable ? 1 : 2), "--sync-binlog=" + (durable ? 1 : 0)));
		all.addAll(binaries.isMariaDb() ? List.of("--innodb-log-file-size=32M", "--debug-no-sync=" + !durable)
				: List.of("--mysqlx=OFF"));
		all.addAll(List.of(options));
		MySqlServer server = new MySqlServer(binaries, all);
		return server.launch(() -> binaries.initialize(server.data));
	}

	private MySqlServer launch(Runnable fill) {
		try {
			fill.run();
			start();
			return this;
		}
		catch (RuntimeException ex) {
			close();
			throw ex;
		}
	}

	public int port() {
		return this.port;
	}

	public boolean isMariaDb() {
		return this.binaries.isMariaDb();
	}

	/** Creates an empty database with a unique name. */
	public MySqlTestDatabase createDatabase() {
		String name = TestDatabase.uniqueName("test");
		admin().execute("CREATE DATABASE " + name);
		return new MySqlTestDatabase(this, name);
	}

	/** Returns the server's own database, for statements about the whole server. */
	public MySqlTestDatabase admin() {
		return new MySqlTestDatabase(this, "mysql");
	}

	/**
	 * Starts the server on the same port and data, unless it is running, and waits for
	 * it.
	 */
	public synchronized void start() {
		if (this.daemon != null && this.daemon.isAlive()) {
			return;
		}
		List<String> command = new ArrayList<>(
				List.of(this.binaries.server().toString(), "--no-defaults", "--datadir=" + this.data,
						"--bind-address=" + Loopback.HOST, "--port=" + this.port, "--server-id=" + this.port,
						"--socket=" + this.directory.resolve("socket"), "--tmpdir=" + this.directory));
		command.addAll(this.options);
		Daemon started = new Daemon(Commands.unprivileged(command.toArray(String[]::new)), this.directory, "KILL");
		this.daemon = started;
		started.awaitReady(this::answers);
	}

	private boolean answers() {
		if (!Loopback.isListening(this.port)) {
			return false;
		}
		try (Connection connection = admin().connect()) {
			return connection.isValid(0);
		}
		catch (SQLException ex) {
			if (String.valueOf(ex.getMessage()).startsWith("No suitable driver")) {
				throw new IllegalStateException("Add org.mariadb.jdbc:mariadb-java-client to the class path", ex);
			}
			return false;
		}
	}

	/** Shuts down cleanly. */
	public synchronized void stop() {
		if (this.daemon != null) {
			this.daemon.stop("TERM");
		}
	}

	/** Kills the server with SIGKILL. {@link #start()} then recovers. */
	public synchronized void crash() {
		if (this.daemon != null) {
			this.daemon.quit();
		}
	}

	/**
	 * Starts a read-only replica of a MariaDB, yet to be told START SLAVE, from a copy
	 * made while this server is frozen.
	 * @param upstreamPort what it replicates through: this server's port, or a proxy's
	 */
	public synchronized MySqlServer createReplica(int upstreamPort) {
		admin().execute("FLUSH LOCAL BINARY LOGS", "PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY");
		String pid = Long.toString(Objects.requireNonNull(this.daemon).pid());
		MySqlServer replica = new MySqlServer(this.binaries, this.options);
		replica.launch(() -> {
			Commands.run("sh", "-c", "kill -s STOP " + pid);
			try {
				Commands.run(Commands.unprivileged("cp", "-R", this.data.toString(), replica.data.toString()));
			}
			finally {
				Commands.run("sh", "-c", "kill -s CONT " + pid);
			}
		});
		replica.admin()
			.execute("SET GLOBAL read_only = ON", "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos",
					"CHANGE MASTER TO MASTER_HOST = '" + Loopback.HOST + "', MASTER_PORT = " + upstreamPort
							+ ", MASTER_USER = 'root', MASTER_USE_GTID = slave_pos, MASTER_CONNECT_RETRY = 1");
		return replica;
	}

	/** Stops the server at once and deletes its data. */
	@Override
	public synchronized void close() {
		crash();
		Commands.delete(this.directory);
	}

}
