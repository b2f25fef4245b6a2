package dev.fastbus.autoconfigure;

import java.util.Set;

import dev.fastbus.postgres.PostgresDatabase;

import org.springframework.boot.sql.init.dependency.AbstractBeansOfTypeDependsOnDatabaseInitializationDetector;
import org.springframework.core.env.Environment;

/**
 * Makes fastbus wait for the application's migrations when it runs none of its own, since
 * they may be what creates its schema. Otherwise it must stay free to go first.
 */
final class UnmigratedSchemaDetector extends AbstractBeansOfTypeDependsOnDatabaseInitializationDetector {

	private final Environment environment;

	UnmigratedSchemaDetector(Environment environment) {
		this.environment = environment;
	}

	@Override
	protected Set<Class<?>> getDependsOnDatabaseInitializationBeanTypes() {
		String mode = new EarlyProperties(this.environment).text("schema.mode");
		boolean migrates = mode.isEmpty() || mode.equalsIgnoreCase("migrate");
		return migrates ? Set.of() : Set.of(PostgresDatabase.class);
	}

}
