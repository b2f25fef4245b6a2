package dev.fastbus.mysql;

import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;

import javax.sql.DataSource;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.JdbcDatabase;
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
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

import static dev.fastbus.jdbc.StoreSettings.given;

/**
 * The store that keeps a bus in a MySQL or MariaDB database, in tables and procedures
 * whose names begin with the schema's. It connects when its bus starts, with the driver
 * that the application brings.
 */
public final class MySqlStore implements JdbcStore {

	private final ConnectionSource source;

	private final MySqlDatabase database;

	private final MessageLog log;

	private final DurableStore durable;

	private final JdbcStaging staging;

	private volatile Consumer<Object> events = (event) -> {
	};

	private MySqlStore(Builder settings) {
		Poller poller = new Poller(MonotonicClock.SYSTEM);
		this.source = settings.source.get();
		this.database = new MySqlDatabase(new JdbcDatabase<>(this.source, new MySqlDialect(settings.schema),
				new MySqlSetup(settings.schema, settings.schemaMode), settings.startupMode, settings.startupTimeout,
				poller, (event) -> this.events.accept(event)), settings.schema);
		this.log = new MySqlMessageLog(this.database, poller);
		this.durable = new MySqlDurableStore(this.database);
		this.staging = new MySqlStaging(this.database, poller);
	}

	/**
	 * Begins a store that opens its own connections.
	 * @param url the JDBC URL, which names the database
	 * @param username the login
	 * @param password its password, if it needs one
	 * @return the builder
	 */
	public static Builder at(String url, String username, @Nullable String password) {
		Properties properties = StoreSettings.login(username, password);
		StoreSettings.requireUrl(url, "jdbc:mysql://host/database");
		return with(() -> MySqlSources.driver(() -> url, () -> properties, ConnectionSource.Pool.NONE));
	}

	/**
	 * Begins a store that borrows its connections, keeps several for long, and gives none
	 * back for reuse.
	 * @param dataSource gives connections that take part in no transaction
	 * @return the builder
	 */
	public static Builder at(DataSource dataSource) {
		given("datasource", dataSource);
		return with(() -> MySqlSources.of(dataSource));
	}

	/**
	 * Begins a store on any source of connections. Not public API.
	 * @param source makes the source, which the store closes
	 * @return the builder
	 */
	public static Builder with(Supplier<ConnectionSource> source) {
		return new Builder(source);
	}

	@Override
	public MessageLog log() {
		return this.log;
	}

	@Override
	public LogHistory history() {
		return (query, deadline) -> this.database.jdbc()
			.call(ConnectionPurpose.HISTORY, deadline, (session) -> LatestSearch.run(session.sql(), query));
	}

	@Override
	public LogTrimmer trimmer() {
		return new MySqlTrimmer(this.database);
	}

	@Override
	public DurableStore durable() {
		return this.durable;
	}

	@Override
	public MemberStore members() {
		return new MySqlMembers(this.database);
	}

	@Override
	public LogIdentity identity() {
		return new MySqlLogIdentity(this.database);
	}

	@Override
	public JdbcStaging jdbcStaging() {
		return this.staging;
	}

	@Override
	public JdbcPositions jdbcPositions() {
		return new MySqlPositions(this.database.prefix());
	}

	@Override
	public Optional<String> whyNotReady() {
		return this.database.jdbc().whyNotReady();
	}

	@Override
	public void start(Consumer<Object> events) {
		this.events = events;
		this.database.jdbc().start();
	}

	@Override
	public void stop() {
		this.database.jdbc().close();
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

		// With the longest suffix, a name then has no more than the server's 64
		// characters.
		private static final Pattern SCHEMA = Pattern.compile("[a-z_][a-z0-9_]{0,39}");

		private final Supplier<ConnectionSource> source;

		private String schema = "fastbus_log";

		private SchemaMode schemaMode = SchemaMode.MIGRATE;

		private StartupMode startupMode = StartupMode.FAIL;

		private Duration startupTimeout = Duration.ofMinutes(1);

		private Builder(Supplier<ConnectionSource> source) {
			this.source = source;
		}

		public Builder schema(String name) {
			if (!SCHEMA.matcher(given("schema.name", name)).matches()) {
				throw new InvalidSettingException("schema.name", name,
						"On MySQL and MariaDB it must be 1 to 40 lower-case letters, digits and underscores, and not start with a digit.");
			}
			this.schema = name;
			return this;
		}

		public Builder schemaMode(SchemaMode mode) {
			this.schemaMode = given("schema.mode", mode);
			return this;
		}

		public Builder startupMode(StartupMode mode) {
			this.startupMode = given("startup.mode", mode);
			return this;
		}

		public Builder startupTimeout(Duration timeout) {
			this.startupTimeout = StoreSettings.startupTimeout(timeout);
			return this;
		}

		public MySqlStore build() {
			return new MySqlStore(this);
		}

	}

}
