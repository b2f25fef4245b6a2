package dev.fastbus.autoconfigure;

import java.sql.Connection;
import java.util.function.Function;

import dev.fastbus.autoconfigure.ConnectionSources.SourceFactory;
import dev.fastbus.autoconfigure.FastbusProperties.Datasource;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.StoreSettings;
import dev.fastbus.mysql.MySqlCallerConnection;
import dev.fastbus.mysql.MySqlSources;
import dev.fastbus.mysql.MySqlStore;
import dev.fastbus.postgres.PostgresCallerConnection;
import dev.fastbus.postgres.PostgresSources;
import dev.fastbus.postgres.PostgresStore;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.Store;
import org.jspecify.annotations.Nullable;

import org.springframework.util.ClassUtils;

/**
 * Maps properties to the stores in SQL databases.
 *
 * @param choice knows the application's data sources
 */
record JdbcStores(StoreChoice choice) {

	static final boolean HAS_MYSQL = isPresent("dev.fastbus.mysql.MySqlStore");

	// An application on another database may exclude it.
	private static final boolean HAS_POSTGRES_DRIVER = isPresent("org.postgresql.Driver");

	private static boolean isPresent(String name) {
		return ClassUtils.isPresent(name, JdbcStores.class.getClassLoader());
	}

	/**
	 * Looks inside the connections of the application's transactions, whichever store a
	 * bus has.
	 */
	static @Nullable CallerConnection inspect(Connection connection) {
		CallerConnection caller = HAS_POSTGRES_DRIVER ? PostgresCallerConnection.of(connection) : null;
		return (caller == null && HAS_MYSQL) ? MySql.inspect(connection) : caller;
	}

	Store postgres(String bus, FastbusProperties properties) {
		if (!HAS_POSTGRES_DRIVER) {
			throw new DatabaseSetupException("The store is postgres, but PostgreSQL's driver is missing.",
					"Add the dependency org.postgresql:postgresql, or set fastbus.store.", null);
		}
		requireJdbcUrl(properties, "jdbc:postgresql://host/database");
		return PostgresStore
			.with((schema) -> source(bus, properties,
					new SourceFactory((url, settings, pool) -> PostgresSources.driver(url, settings, pool, schema),
							PostgresSources::of)))
			.schema(properties.schema().name())
			.schemaMode(properties.schema().mode())
			.startupMode(properties.startup().mode())
			.startupTimeout(properties.startup().timeout())
			.listen(properties.listen())
			.build();
	}

	Store mysql(String bus, FastbusProperties properties) {
		if (!HAS_MYSQL) {
			throw new DatabaseSetupException(
					"fastbus's database is MySQL or MariaDB, but the module for those is missing.",
					"Add the dependency dev.fastbus:fastbus-mysql.", null);
		}
		requireJdbcUrl(properties, "jdbc:mysql://host/database");
		return MySql.store(properties, (factory) -> source(bus, properties, factory));
	}

	private static void requireJdbcUrl(FastbusProperties properties, String example) {
		String url = properties.datasource().url();
		if (url != null) {
			StoreSettings.requireUrl(url, example);
		}
	}

	private ConnectionSource source(String bus, FastbusProperties properties, SourceFactory factory) {
		Datasource own = properties.datasource();
		return ConnectionSources.choose(this.choice.dedicated(bus, own), own, factory, this.choice.beans());
	}

	// A class of its own, because the module is optional.
	private static final class MySql {

		static @Nullable CallerConnection inspect(Connection connection) {
			return MySqlCallerConnection.of(connection);
		}

		static Store store(FastbusProperties properties, Function<SourceFactory, ConnectionSource> source) {
			return MySqlStore.with(() -> source.apply(new SourceFactory(MySqlSources::driver, MySqlSources::of)))
				.schema(properties.schema().name())
				.schemaMode(properties.schema().mode())
				.startupMode(properties.startup().mode())
				.startupTimeout(properties.startup().timeout())
				.build();
		}

	}

}
