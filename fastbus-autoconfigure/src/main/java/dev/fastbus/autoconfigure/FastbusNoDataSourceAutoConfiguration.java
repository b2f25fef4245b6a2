package dev.fastbus.autoconfigure;

import java.util.stream.Stream;

import javax.sql.DataSource;
import javax.sql.XADataSource;

import dev.fastbus.Bus;

import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Lets an application with no database of its own start on the memory store, on
 * JetStream, or with only {@code fastbus.datasource.url}. The starter brings JDBC, so
 * Spring Boot would otherwise insist on {@code spring.datasource.url}.
 * <p>
 * An import filter could exclude Boot's data source, but would run too early to see the
 * beans that describe one, such as a service connection's. So a placeholder definition
 * makes Boot back off, and is removed once all conditions have been evaluated.
 */
@AutoConfiguration(before = DataSourceAutoConfiguration.class)
@Conditional({ FastbusNoDataSourceAutoConfiguration.BusNeedsNoDataSource.class,
		FastbusNoDataSourceAutoConfiguration.NoDatabaseConfigured.class })
@ConditionalOnMissingBean({ DataSource.class, XADataSource.class, JdbcConnectionDetails.class })
public final class FastbusNoDataSourceAutoConfiguration {

	private static final String PLACEHOLDER = "fastbusDataSourcePlaceholder";

	// Boot backs off for this type too, and unlike a DataSource it turns nothing else on.
	@Bean(PLACEHOLDER)
	@SuppressWarnings("DoNotCallSuggester")
	XADataSource fastbusDataSourcePlaceholder() {
		throw new IllegalStateException(PLACEHOLDER + " should have been removed before beans were created");
	}

	@Bean
	static BeanDefinitionRegistryPostProcessor fastbusDataSourcePlaceholderRemover() {
		return (registry) -> {
			if (registry.containsBeanDefinition(PLACEHOLDER)) {
				registry.removeBeanDefinition(PLACEHOLDER);
			}
		};
	}

	static final class BusNeedsNoDataSource extends SpringBootCondition {

		@Override
		public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
			EarlyProperties properties = new EarlyProperties(context.getEnvironment());
			if (properties.text("store").equalsIgnoreCase("memory")) {
				return ConditionOutcome.match("fastbus.store is memory");
			}
			if (properties.isEnabled() && StoreChoice.named(Bus.DEFAULT_NAME, context.getEnvironment())
				.orElse(null) == FastbusProperties.Store.JETSTREAM) {
				return ConditionOutcome.match("the store is jetstream");
			}
			return properties.text("datasource.url").isEmpty()
					? ConditionOutcome.noMatch("fastbus uses the application's database")
					: ConditionOutcome.match("fastbus.datasource.url is set");
		}

	}

	static final class NoDatabaseConfigured extends SpringBootCondition {

		@Override
		public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
			if (EmbeddedDatabases.isOnClassPath(context.getClassLoader())) {
				return ConditionOutcome.noMatch("an embedded database is on the class path");
			}
			Binder binder = Binder.get(context.getEnvironment());
			return Stream.of("url", "jndi-name", "hikari.jdbc-url")
				.map("spring.datasource."::concat)
				.filter((name) -> binder.bind(name, String.class)
					.map((value) -> !value.isBlank())
					.orElseGet(() -> false))
				.findFirst()
				.map((name) -> ConditionOutcome.noMatch(name + " is set"))
				.orElseGet(() -> ConditionOutcome.match("no database is configured"));
		}

	}

}
