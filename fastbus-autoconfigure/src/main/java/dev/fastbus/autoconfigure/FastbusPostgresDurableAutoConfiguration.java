package dev.fastbus.autoconfigure;

import dev.fastbus.log.DurableStore;
import dev.fastbus.log.ListenerTransactions;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresDurableStore;
import dev.fastbus.postgres.PostgresPositions;
import dev.fastbus.transaction.SpringListenerTransactions;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Keeps the positions of durable listeners in PostgreSQL, when the log is there.
 */
@AutoConfiguration(after = FastbusPostgresAutoConfiguration.class)
@ConditionalOnFastbus
@ConditionalOnBean(PostgresDatabase.class)
@ConditionalOnMissingBean(DurableStore.class)
public final class FastbusPostgresDurableAutoConfiguration {

	@Bean
	DurableStore fastbusDurableStore(PostgresDatabase database) {
		return new PostgresDurableStore(database);
	}

	@Bean
	ListenerTransactions fastbusListenerTransactions(PostgresDatabase database, DurableStore store,
			ObjectProvider<PlatformTransactionManager> managers) {
		return new SpringListenerTransactions(managers::getIfUnique, store, new PostgresPositions(database.schema()));
	}

}
