package dev.fastbus.autoconfigure;

import javax.sql.DataSource;

import dev.fastbus.FastbusDataSource;
import dev.fastbus.log.MessageLog;
import dev.fastbus.postgres.ConnectionSource;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresMessageLog;
import dev.fastbus.postgres.PostgresSettings;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for the log in PostgreSQL.
 */
@AutoConfiguration(after = DataSourceAutoConfiguration.class)
@ConditionalOnFastbus
@ConditionalOnProperty(name = "fastbus.store", havingValue = "postgres", matchIfMissing = true)
@ConditionalOnMissingBean(MessageLog.class)
@EnableConfigurationProperties(FastbusPostgresProperties.class)
public final class FastbusPostgresAutoConfiguration {

	@Bean
	@ConditionalOnMissingBean
	PostgresDatabase fastbusDatabase(FastbusPostgresProperties properties,
			@FastbusDataSource ObjectProvider<DataSource> dedicated, ConfigurableListableBeanFactory beans,
			ApplicationEventPublisher events) {
		PostgresSettings settings = properties.toSettings();
		ConnectionSource source = ConnectionSources.choose(dedicated.getIfAvailable(), properties.datasource(), beans);
		PostgresDatabase database = new PostgresDatabase(source, settings, events::publishEvent);
		// Beans may broadcast and subscribe before the lifecycle starts.
		database.start();
		return database;
	}

	@Bean
	PostgresMessageLog fastbusMessageLog(PostgresDatabase database) {
		return new PostgresMessageLog(database);
	}

	@Bean
	SmartLifecycle fastbusDatabaseLifecycle(PostgresDatabase database) {
		return new DatabaseLifecycle(database);
	}

	private record DatabaseLifecycle(PostgresDatabase database) implements SmartLifecycle {

		@Override
		public void start() {
			this.database.start();
		}

		@Override
		public void stop() {
			this.database.close();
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
