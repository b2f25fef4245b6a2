package dev.fastbus.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An installed MariaDB or MySQL.
 *
 * @param server its server program
 */
record MySqlBinaries(Path server) {

	static Optional<MySqlBinaries> locate() {
		String directory = System.getProperty("fastbus.mysql.bin", System.getenv("FASTBUS_MYSQL_BIN"));
		if (directory == null || directory.isBlank()) {
			return Commands.find("mariadbd").map(MySqlBinaries::new);
		}
		return Optional.of(new MySqlBinaries(Stream.of("mariadbd", "mysqld")
			.map((name) -> Path.of(directory, name).toAbsolutePath())
			.filter(Files::isExecutable)
			.findFirst()
			.orElseThrow(() -> new IllegalStateException(directory + " has neither mariadbd nor mysqld"))));
	}

	boolean isMariaDb() {
		return this.server.endsWith("mariadbd");
	}

	/** Fills a data directory, from a copy that is made once. */
	void initialize(Path data) {
		try {
			String version = Integer
				.toHexString(Objects.hash(this.server.toString(), Files.getLastModifiedTime(this.server).toMillis()));
			Path template = Cache.directory("mysql-" + version,
					(directory) -> install(Commands.handOver(directory).resolve("data")));
			Commands.run(Commands.unprivileged("cp", "-R", template.resolve("data").toString(), data.toString()));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	private void install(Path data) {
		if (isMariaDb()) {
			Path beside = this.server.resolveSibling("mariadb-install-db");
			Path script = Files.isExecutable(beside) ? beside : Commands.find("mariadb-install-db").orElseThrow();
			Commands.run(Commands.unprivileged(script.toString(), "--no-defaults", "--datadir=" + data,
					"--skip-test-db", "--auth-root-authentication-method=normal", "--innodb-log-file-size=32M"));
		}
		else {
			Commands.run(Commands.unprivileged(this.server.toString(), "--no-defaults", "--initialize-insecure",
					"--datadir=" + data));
		}
	}

}
