package dev.fastbus.testbed;

import java.nio.file.Path;

/**
 * An installed PgBouncer in transaction mode, serving every database of a server to its
 * superuser.
 */
public final class PgBouncer implements AutoCloseable {

	private static final String CONFIGURATION = """
			[databases]
			* = host=127.0.0.1 port=%s

			[pgbouncer]
			listen_addr = 127.0.0.1
			listen_port = %s
			unix_socket_dir =
			auth_type = trust
			auth_file = users.txt
			pool_mode = transaction
			default_pool_size = %s
			max_client_conn = 500
			server_login_retry = 1
			ignore_startup_parameters = extra_float_digits
			""";

	private final int port = Loopback.freePort();

	private final Path directory = Commands.temporaryDirectory("fastbus-pgbouncer");

	private final ExitHook exitHook = new ExitHook(this::close);

	private final Daemon daemon;

	private PgBouncer(Path program, int serverPort, int poolSize) {
		Commands.write(this.directory.resolve("users.txt"), "\"" + PostgresServer.SUPERUSER + "\" \"\"\n");
		Commands.write(this.directory.resolve("pgbouncer.ini"),
				CONFIGURATION.formatted(serverPort, this.port, poolSize));
		// Since PgBouncer 1.23 SIGTERM waits for clients, and there is no state to save.
		this.daemon = new Daemon(Commands.unprivileged(program.toString(), "pgbouncer.ini"), this.directory, "KILL");
	}

	public static boolean isInstalled() {
		return Commands.find("pgbouncer").isPresent();
	}

	public static PgBouncer start(PostgresServer server) {
		return start(server, 10);
	}

	/**
	 * Starts one that shares at most {@code poolSize} server connections per database.
	 */
	public static PgBouncer start(PostgresServer server, int poolSize) {
		return start(server.port(), poolSize);
	}

	/** Starts one in front of a port, such as a proxy's that can change its target. */
	public static PgBouncer start(int serverPort, int poolSize) {
		Path program = Commands.find("pgbouncer")
			.orElseThrow(() -> new IllegalStateException("pgbouncer isn't installed"));
		PgBouncer bouncer = new PgBouncer(program, serverPort, poolSize);
		try {
			bouncer.exitHook.register();
			bouncer.daemon.awaitReady(() -> Loopback.isListening(bouncer.port));
			return bouncer;
		}
		catch (RuntimeException ex) {
			bouncer.close();
			throw ex;
		}
	}

	/** Returns the port to pass to {@link TestDatabase#url(int)}. */
	public int port() {
		return this.port;
	}

	@Override
	public synchronized void close() {
		this.daemon.quit();
		Commands.delete(this.directory);
		this.exitHook.cancel();
	}

}
