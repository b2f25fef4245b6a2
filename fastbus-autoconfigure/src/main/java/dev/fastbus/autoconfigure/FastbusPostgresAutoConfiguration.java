package dev.fastbus.autoconfigure;

import javax.sql.DataSource;

import dev.fastbus.FastbusDataSource;
import dev.fastbus.autoconfigure.FastbusProperties.Store;
import dev.fastbus.log.MessageLog;
import dev.fastbus.postgres.ConnectionSource;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresMessageLog;
import dev.fastbus.postgres.Schema;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for the log in PostgreSQL.
 */
@AutoConfiguration(after = DataSourceAutoConfiguration.class)
@ConditionalOnFastbus
@ConditionalOnStore(Store.POSTGRES)
@ConditionalOnMissingBean(MessageLog.class)
@EnableConfigurationProperties(FastbusPostgresProperties.class)
public final class FastbusPostgresAutoConfiguration {

	@Bean(defaultCandidate = false)
	@ConditionalOnMissingBean(PostgresDatabase.class)
	ConnectionSource fastbusConnectionSource(FastbusPostgresProperties properties,
			@FastbusDataSource ObjectProvider<DataSource> dedicated, ConfigurableListableBeanFactory beans) {
		Schema schema = properties.toSettings().schema();
		return ConnectionSources.choose(dedicated.getIfAvailable(), properties.datasource(), schema, beans);
	}

	@Bean
	@ConditionalOnMissingBean
	PostgresDatabase fastbusDatabase(FastbusPostgresProperties properties,
			@Qualifier("fastbusConnectionSource") ConnectionSource source, ApplicationEventPublisher events) {
		PostgresDatabase database = new PostgresDatabase(source, properties.toSettings(), events::publishEvent);
		// Beans may broadcast and subscribe before the lifecycle starts.
		database.start();
		return database;
	}

	@Bean
	PostgresMessageLog fastbusMessageLog(PostgresDatabase database) {
		return new PostgresMessageLog(database);
	}

	@Bean
	SmartLifecycle fastbusDatabaseLifecycle(PostgresDatabase database, ConfigurableApplicationContext context) {
		return new DatabaseLifecycle(database, context);
	}

	private record DatabaseLifecycle(PostgresDatabase database,
			ConfigurableApplicationContext context) implements SmartLifecycle {

		@Override
		public void start() {
			this.database.start();
		}

		@Override
		public void stop() {
			// A closing context sends until its beans are destroyed, which closes the
			// database.
			if (!this.context.isClosed()) {
				this.database.close();
			}
		}

		@Override
		public boolean isRunning() {
			return this.database.isRunning();
		}

		// Below the broadcaster's, which drains its queues when it stops.
		@Override
		public int getPhase() {
			return -100;
		}

	}

}
