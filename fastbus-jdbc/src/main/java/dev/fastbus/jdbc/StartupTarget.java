package dev.fastbus.jdbc;

import java.time.Duration;

import dev.fastbus.Position;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Startup;
import dev.fastbus.store.StartupMode;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Readies the schema and finds the head, on a connection of its own.
 *
 * @param <S> the database's sessions
 */
final class StartupTarget<S extends JdbcSession> implements Startup.Target {

	private static final Duration FIRST_CONNECT_TIMEOUT = Duration.ofSeconds(10);

	private final SchemaSetup<S> setup;

	private final Connections<S> connections;

	private Duration connectTimeout;

	StartupTarget(StartupMode mode, Duration timeout, SchemaSetup<S> setup, Connections<S> connections) {
		this.setup = setup;
		this.connections = connections;
		this.connectTimeout = (mode == StartupMode.FAIL) ? timeout : FIRST_CONNECT_TIMEOUT;
	}

	@Override
	public Position attempt(Deadline deadline) {
		Link<S> link = connect(deadline);
		try {
			return this.connections.run(link, deadline, this.setup::prepare);
		}
		finally {
			this.connections.discard(link);
		}
	}

	// A lost connection attempt should be repeated soon, and a slow server waited for.
	private Link<S> connect(Deadline deadline) {
		Deadline limit = Deadline.after(this.connectTimeout);
		try {
			return this.connections.open(deadline.earlier(limit));
		}
		catch (LogException ex) {
			if (limit.hasPassed()) {
				this.connectTimeout = this.connectTimeout.multipliedBy(2);
			}
			throw ex;
		}
	}

	@Override
	public @Nullable DatabaseSetupException explain(LogException failure) {
		return this.setup.explain(failure);
	}

	@Override
	public String product() {
		return this.setup.product();
	}

	@Override
	public String settings() {
		return "the URL, user name and password under spring.datasource or fastbus.datasource";
	}

}
