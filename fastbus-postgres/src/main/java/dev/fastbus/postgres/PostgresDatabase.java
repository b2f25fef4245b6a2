package dev.fastbus.postgres;

import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.jdbc.Work;
import dev.fastbus.store.ConnectionState;
import dev.fastbus.store.LogReader.Watch;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link JdbcDatabase} that holds a log in PostgreSQL, with its schema and
 * notifications. The rest of this package runs its SQL through {@link #call}.
 */
public final class PostgresDatabase implements AutoCloseable {

	private final Schema schema;

	private final Notifications notifications;

	private final JdbcDatabase<Session> database;

	public PostgresDatabase(ConnectionSource source, PostgresSettings settings, Consumer<Object> events) {
		this.schema = settings.schema();
		this.notifications = new Notifications(settings.listenMode());
		this.database = new JdbcDatabase<>(source, new PostgresDialect(this.schema), new PostgresSetup(settings),
				settings.startupMode(), settings.startupTimeout(), this.notifications, events);
	}

	public void start() {
		this.database.start();
	}

	@Override
	public void close() {
		this.database.close();
	}

	public boolean isRunning() {
		return this.database.isRunning();
	}

	public ConnectionState state() {
		return this.database.state();
	}

	public Schema schema() {
		return this.schema;
	}

	@Nullable String url() {
		return this.database.url();
	}

	Optional<String> whyNotReady() {
		return this.database.whyNotReady();
	}

	<T extends @Nullable Object> T call(ConnectionPurpose purpose, Deadline deadline, Work<Session, T> work) {
		return this.database.call(purpose, deadline, work);
	}

	static int lockTimeoutMillis(Deadline deadline) {
		return JdbcDatabase.lockTimeoutMillis(deadline);
	}

	void suspectStall() {
		this.database.suspectStall();
	}

	CompletionStage<Position> ready() {
		return this.database.ready();
	}

	Watch watch(Runnable hint) {
		return this.notifications.watch(hint);
	}

}
