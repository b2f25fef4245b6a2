package dev.fastbus.postgres;

import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;

import javax.sql.DataSource;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.JdbcPositions;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.jdbc.JdbcStore;
import dev.fastbus.jdbc.StoreSettings;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import org.jspecify.annotations.Nullable;

/**
 * The store that keeps a bus in one schema of a PostgreSQL database. It connects when its
 * bus starts.
 */
public final class PostgresStore implements JdbcStore {

	private final ConnectionSource source;

	private final PostgresDatabase database;

	private final PostgresMessageLog log;

	private final LogHistory history;

	private final PostgresDurableStore durable;

	private final MemberStore members;

	private final LogIdentity identity;

	private final PostgresStaging staging;

	private volatile Consumer<Object> events = (event) -> {
	};

	private PostgresStore(ConnectionSource source, PostgresSettings settings) {
		this.source = source;
		this.database = new PostgresDatabase(source, settings, (event) -> this.events.accept(event));
		this.log = new PostgresMessageLog(this.database);
		this.history = new PostgresHistory(this.database);
		this.durable = new PostgresDurableStore(this.database);
		this.members = new PostgresMembers(this.database);
		this.identity = new PostgresLogIdentity(this.database);
		this.staging = new PostgresStaging(this.database);
	}

	/**
	 * Begins a store that opens its own connections.
	 * @param url the JDBC URL
	 * @param username the login
	 * @param password its password, if it needs one
	 * @return the builder
	 */
	public static Builder at(String url, String username, @Nullable String password) {
		Properties properties = StoreSettings.login(username, password);
		StoreSettings.requireUrl(url, "jdbc:postgresql://host/database");
		return with(
				(schema) -> PostgresSources.driver(() -> url, () -> properties, ConnectionSource.Pool.NONE, schema));
	}

	/**
	 * Begins a store that borrows its connections, and keeps several for long.
	 * @param dataSource gives connections that take part in no transaction
	 * @return the builder
	 */
	public static Builder at(DataSource dataSource) {
		StoreSettings.given("datasource", dataSource);
		return with((schema) -> PostgresSources.of(dataSource));
	}

	/**
	 * Begins a store on any source of connections. Not public API.
	 * @param source makes the source, which the store closes
	 * @return the builder
	 */
	public static Builder with(Function<Schema, ConnectionSource> source) {
		return new Builder(source);
	}

	@Override
	public MessageLog log() {
		return this.log;
	}

	@Override
	public LogHistory history() {
		return this.history;
	}

	@Override
	public LogTrimmer trimmer() {
		return this.log;
	}

	@Override
	public DurableStore durable() {
		return this.durable;
	}

	@Override
	public MemberStore members() {
		return this.members;
	}

	@Override
	public LogIdentity identity() {
		return this.identity;
	}

	@Override
	public JdbcStaging jdbcStaging() {
		return this.staging;
	}

	@Override
	public JdbcPositions jdbcPositions() {
		return this.durable.positions();
	}

	@Override
	public Optional<String> whyNotReady() {
		return this.database.whyNotReady();
	}

	@Override
	public void start(Consumer<Object> events) {
		this.events = events;
		this.database.start();
	}

	@Override
	public void stop() {
		this.database.close();
	}

	@Override
	public void close() {
		stop();
		this.source.close();
	}

	/**
	 * Collects a store's settings. Each means what its Spring Boot property does.
	 */
	public static final class Builder {

		private final Function<Schema, ConnectionSource> source;

		private Schema schema = PostgresSettings.DEFAULTS.schema();

		private SchemaMode schemaMode = PostgresSettings.DEFAULTS.schemaMode();

		private StartupMode startupMode = PostgresSettings.DEFAULTS.startupMode();

		private Duration startupTimeout = PostgresSettings.DEFAULTS.startupTimeout();

		private ListenMode listenMode = PostgresSettings.DEFAULTS.listenMode();

		private Builder(Function<Schema, ConnectionSource> source) {
			this.source = source;
		}

		public Builder schema(String name) {
			if (!Schema.isName(StoreSettings.given("schema.name", name))) {
				throw new InvalidSettingException("schema.name", name,
						"It must be 1 to 63 lower-case letters, digits and underscores, "
								+ "and start with neither a digit nor pg_.");
			}
			this.schema = new Schema(name);
			return this;
		}

		public Builder schemaMode(SchemaMode mode) {
			this.schemaMode = StoreSettings.given("schema.mode", mode);
			return this;
		}

		public Builder startupMode(StartupMode mode) {
			this.startupMode = StoreSettings.given("startup.mode", mode);
			return this;
		}

		public Builder startupTimeout(Duration timeout) {
			this.startupTimeout = StoreSettings.startupTimeout(timeout);
			return this;
		}

		public Builder listen(ListenMode mode) {
			this.listenMode = StoreSettings.given("listen", mode);
			return this;
		}

		public PostgresStore build() {
			return new PostgresStore(this.source.apply(this.schema), new PostgresSettings(this.schema, this.schemaMode,
					this.startupMode, this.startupTimeout, this.listenMode));
		}

	}

}
