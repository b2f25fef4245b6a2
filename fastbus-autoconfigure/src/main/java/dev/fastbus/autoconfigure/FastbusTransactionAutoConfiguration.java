package dev.fastbus.autoconfigure;

import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.postgres.PostgresCallerConnection;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresStaging;
import dev.fastbus.staging.StagingRelay;
import dev.fastbus.transaction.SpringTransactions;
import dev.fastbus.transaction.TransactionWatcher;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for broadcasts in transactions and from SQL.
 */
@AutoConfiguration(after = { FastbusAutoConfiguration.class, FastbusPostgresAutoConfiguration.class })
@ConditionalOnFastbus
@ConditionalOnBean(Lanes.class)
public final class FastbusTransactionAutoConfiguration {

	@Bean
	static TransactionWatcher fastbusTransactionWatcher() {
		return new TransactionWatcher();
	}

	@Bean
	@ConditionalOnBean(PostgresDatabase.class)
	PostgresStaging fastbusStaging(PostgresDatabase database) {
		return new PostgresStaging(database);
	}

	@Bean
	@ConditionalOnBean(PostgresDatabase.class)
	StagingRelay fastbusStagingRelay(JdbcStaging staging, Delivery delivery, FastbusProperties properties) {
		return new StagingRelay(staging, delivery, properties.pollInterval());
	}

	@Bean
	@ConditionalOnMissingBean(Transactions.class)
	SpringTransactions fastbusTransactions(Delivery delivery, Lanes lanes, ObjectProvider<JdbcStaging> staging,
			ObjectProvider<StagingRelay> relay, TransactionWatcher watcher) {
		SpringTransactions transactions = new SpringTransactions(delivery, lanes, PostgresCallerConnection::of,
				staging.getIfAvailable(), relay.getIfAvailable());
		watcher.reportTo(transactions);
		return transactions;
	}

}
