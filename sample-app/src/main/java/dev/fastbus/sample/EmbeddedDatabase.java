package dev.fastbus.sample;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.util.FileSystemUtils;

/**
 * A real PostgreSQL with fsync on, which each instance reaches through a proxy that can
 * break its link. Its data and its spool last for one run.
 */
final class EmbeddedDatabase implements AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(EmbeddedDatabase.class);

	private final PostgresServer server = PostgresServer.builder().durable(true).closeOnShutdown(false).start();

	private final TestDatabase database = this.server.createDatabase();

	private final Map<Instance, FaultProxy> links = Map.of(Instance.A, FaultProxy.start(this.server.port()), Instance.B,
			FaultProxy.start(this.server.port()));

	private final Path spool;

	EmbeddedDatabase() {
		try {
			this.spool = Files.createTempDirectory("fastbus-sample-spool");
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		logger.info(
				"Started PostgreSQL. To add an instance, run the jar with --server.port=8081 "
						+ "--spring.datasource.url={} --spring.datasource.username={}",
				url(Instance.A), this.database.username());
	}

	Map<String, Object> connectionProperties(Instance instance) {
		return Map.of("spring.datasource.url", url(instance), "spring.datasource.username", this.database.username(),
				"spring.datasource.password", this.database.password());
	}

	FaultProxy link(Instance instance) {
		return Objects.requireNonNull(this.links.get(instance));
	}

	Path spool() {
		return this.spool;
	}

	private String url(Instance instance) {
		return this.database.url(link(instance).port());
	}

	@Override
	public void close() throws IOException {
		this.links.values().forEach(FaultProxy::close);
		this.server.close();
		FileSystemUtils.deleteRecursively(this.spool);
		logger.info("Stopped PostgreSQL");
	}

}
