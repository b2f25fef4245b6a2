package dev.fastbus.autoconfigure;

import java.util.List;
import java.util.Optional;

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

	/** Returns the store that a bus's properties name. */
	static Optional<Store> named(String bus, Environment environment) {
		return new NamedBuses(environment).find(bus, "store", Store.class);
	}

	/** Tells, before any bean exists, whether a bus could get the memory store. */
	static boolean mayBeMemory(String bus, Environment environment, @Nullable ClassLoader classLoader) {
		return named(bus, environment).map((store) -> store == Store.MEMORY)
			.orElseGet(() -> EmbeddedDatabases.isOnClassPath(classLoader));
	}

	/** Returns the store for the database that a bus would connect to. */
	Store forDatabase(String bus, Datasource own) {
		return isEmbedded(bus, own) ? Store.MEMORY : Store.POSTGRES;
	}

	private boolean isEmbedded(String bus, Datasource own) {
		ClassLoader classLoader = this.beans.getBeanClassLoader();
		if (!EmbeddedDatabases.isOnClassPath(classLoader)) {
			return false;
		}
		String url = own.url();
		boolean overrides = !bus.equals(Bus.DEFAULT_NAME) && own.isSet();
		DataSource dedicated = overrides ? null : this.dedicated.getIfAvailable();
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
