package dev.fastbus.autoconfigure;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

import javax.sql.DataSource;

import dev.fastbus.Bus;
import dev.fastbus.autoconfigure.FastbusProperties.Datasource;
import dev.fastbus.autoconfigure.FastbusProperties.Store;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.env.Environment;

/**
 * Chooses a bus's store: the one that its properties name, or else the one for its
 * database. That is decided by the beans, because a test can replace the data source and
 * leave the properties.
 *
 * @param dedicated the data source that the application marked for fastbus, if any
 * @param beans the application's beans
 */
record StoreChoice(ObjectProvider<DataSource> dedicated, ConfigurableListableBeanFactory beans) {

	// A wrapping driver puts its own name first.
	private static final Pattern MYSQL_URL = Pattern.compile("(?i)jdbc:(?:[\\w-]+:)??(?:mysql|mariadb)[\\w+-]*:");

	/**
	 * Returns the store that a bus's properties name, outright or by giving it servers.
	 */
	static Optional<Store> named(String bus, Environment environment) {
		NamedBuses buses = new NamedBuses(environment);
		return buses.find(bus, "store", Store.class)
			.or(() -> hasServers(bus, buses) ? Optional.of(Store.JETSTREAM) : Optional.empty());
	}

	private static boolean hasServers(String bus, NamedBuses buses) {
		String servers = "jetstream.servers";
		if (!bus.equals(Bus.DEFAULT_NAME)) {
			return buses.sets(bus, servers)
					|| (!buses.sets(bus, "datasource.url") && hasServers(Bus.DEFAULT_NAME, buses));
		}
		// They may be there only for a named bus to inherit.
		return buses.sets(bus, servers) && buses.names()
			.stream()
			.noneMatch((other) -> buses.find(other, "store", Store.class).orElse(null) == Store.JETSTREAM
					&& !buses.sets(other, servers));
	}

	/** Tells, before any bean exists, whether a bus could get the memory store. */
	static boolean mayBeMemory(String bus, Environment environment, @Nullable ClassLoader classLoader) {
		return named(bus, environment).map((store) -> store == Store.MEMORY)
			.orElseGet(() -> EmbeddedDatabases.isOnClassPath(classLoader));
	}

	/** Tells, before any bean exists, whether a bus could get the MySQL store. */
	static boolean mayBeMySql(String bus, Environment environment) {
		String url = new NamedBuses(environment).find(bus, "datasource.url", String.class)
			.orElseGet(() -> environment.getProperty("spring.datasource.url", ""));
		return JdbcStores.HAS_MYSQL && named(bus, environment).map((store) -> store == Store.MYSQL)
			.orElseGet(() -> url.isBlank() || isMySql(url));
	}

	private static boolean isMySql(@Nullable String url) {
		return url != null && MYSQL_URL.matcher(url.strip()).lookingAt();
	}

	/** Returns the store for the database that a bus would connect to. */
	Store forDatabase(String bus, Datasource own) {
		if (isEmbedded(bus, own)) {
			return Store.MEMORY;
		}
		return isMySql(url(bus, own)) ? Store.MYSQL : Store.POSTGRES;
	}

	private @Nullable String url(String bus, Datasource own) {
		if (own.url() != null) {
			return own.url();
		}
		DataSource dataSource = dedicated(bus, own);
		if (dataSource == null) {
			dataSource = this.beans.getBeanProvider(DataSource.class).getIfUnique();
			String url = ConnectionSources.applicationUrl(dataSource, this.beans);
			if (url != null || dataSource == null) {
				return url;
			}
		}
		String url = EmbeddedDatabases.configuredUrl(dataSource);
		// Without the module, the answer could only change the text of an error.
		return (url == null && JdbcStores.HAS_MYSQL) ? EmbeddedDatabases.connectedUrl(dataSource) : url;
	}

	/** A named bus inherits the dedicated data source as it does any other setting. */
	@Nullable DataSource dedicated(String bus, Datasource own) {
		return (!bus.equals(Bus.DEFAULT_NAME) && own.isSet()) ? null : this.dedicated.getIfAvailable();
	}

	private boolean isEmbedded(String bus, Datasource own) {
		ClassLoader classLoader = this.beans.getBeanClassLoader();
		if (!EmbeddedDatabases.isOnClassPath(classLoader)) {
			return false;
		}
		String url = own.url();
		DataSource dedicated = dedicated(bus, own);
		if (dedicated != null) {
			return url == null && EmbeddedDatabases.isEmbedded(dedicated, classLoader);
		}
		if (url != null) {
			return EmbeddedDatabases.isEmbedded(url);
		}
		ObjectProvider<DataSource> all = this.beans.getBeanProvider(DataSource.class);
		DataSource primary = all.getIfUnique();
		List<DataSource> candidates = (primary != null) ? List.of(primary) : all.stream().toList();
		return !candidates.isEmpty()
				&& candidates.stream().allMatch((each) -> EmbeddedDatabases.isEmbedded(each, classLoader));
	}

}
