package dev.fastbus.autoconfigure;

import java.util.Set;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import dev.fastbus.bus.Buses;
import dev.fastbus.store.SchemaMode;

import org.springframework.boot.sql.init.dependency.AbstractBeansOfTypeDependsOnDatabaseInitializationDetector;
import org.springframework.core.env.Environment;

/**
 * Makes fastbus wait for the application's migrations when it runs none of its own, since
 * they may be what creates its schema. It also waits on MySQL, where its tables are in
 * the application's database, and Flyway refuses to begin in one that isn't empty.
 * Otherwise it must stay free to go first.
 */
final class UnmigratedSchemaDetector extends AbstractBeansOfTypeDependsOnDatabaseInitializationDetector {

	private final Environment environment;

	UnmigratedSchemaDetector(Environment environment) {
		this.environment = environment;
	}

	@Override
	protected Set<Class<?>> getDependsOnDatabaseInitializationBeanTypes() {
		NamedBuses buses = new NamedBuses(this.environment);
		boolean mayGoFirst = Stream.concat(Stream.of(Bus.DEFAULT_NAME), buses.names().stream())
			.allMatch((bus) -> buses.get(bus, "schema.mode", SchemaMode.class, SchemaMode.MIGRATE) == SchemaMode.MIGRATE
					&& !StoreChoice.mayBeMySql(bus, this.environment));
		return mayGoFirst ? Set.of() : Set.of(Buses.class);
	}

}
