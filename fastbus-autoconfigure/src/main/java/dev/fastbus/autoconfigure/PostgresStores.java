package dev.fastbus.autoconfigure;

import javax.sql.DataSource;

import dev.fastbus.Bus;
import dev.fastbus.autoconfigure.FastbusProperties.Datasource;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.postgres.PostgresCallerConnection;
import dev.fastbus.postgres.PostgresStore;
import dev.fastbus.store.Store;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/**
 * Maps properties to {@link PostgresStore}.
 *
 * @param dedicated the data source that the application marked for fastbus, if any
 * @param beans the application's beans
 */
record PostgresStores(ObjectProvider<DataSource> dedicated, ConfigurableListableBeanFactory beans) {

	/**
	 * Looks inside the connections of the application's transactions, whichever store a
	 * bus has.
	 */
	static final CallerConnection.Inspector CONNECTIONS = PostgresCallerConnection::of;

	Store create(String bus, FastbusProperties properties) {
		Datasource own = properties.datasource();
		String url = own.url();
		// The value is left out, because a URL can hold a password.
		PropertyChecks.check(url == null || url.startsWith("jdbc:"), "datasource.url", "(hidden)",
				"It must be a JDBC URL, such as jdbc:postgresql://host/database.");
		// A named bus inherits the dedicated data source as it does any other setting.
		boolean overrides = !bus.equals(Bus.DEFAULT_NAME) && own.isSet();
		return PostgresStore
			.with((schema) -> ConnectionSources.choose(overrides ? null : this.dedicated.getIfAvailable(), own, schema,
					this.beans))
			.schema(properties.schema().name())
			.schemaMode(properties.schema().mode())
			.startupMode(properties.startup().mode())
			.startupTimeout(properties.startup().timeout())
			.listen(properties.listen())
			.build();
	}

}
