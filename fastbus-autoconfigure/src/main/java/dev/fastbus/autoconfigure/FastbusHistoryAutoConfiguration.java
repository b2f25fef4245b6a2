package dev.fastbus.autoconfigure;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.log.LogHistory;
import dev.fastbus.log.LogReader;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresHistory;
import dev.fastbus.receive.History;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Wires {@link BroadcastHistory}.
 */
@AutoConfiguration(after = FastbusPostgresAutoConfiguration.class)
@ConditionalOnFastbus
@EnableConfigurationProperties(HistoryProperties.class)
public final class FastbusHistoryAutoConfiguration {

	@Bean
	@ConditionalOnBean(PostgresDatabase.class)
	@ConditionalOnMissingBean
	LogHistory fastbusLogHistory(PostgresDatabase database) {
		return new PostgresHistory(database);
	}

	@Bean
	@ConditionalOnBean(LogHistory.class)
	@ConditionalOnMissingBean
	BroadcastHistory fastbusHistory(LogReader log, LogHistory history, PayloadCodec codec,
			HistoryProperties properties) {
		return new History(log, history, codec, properties.toSettings());
	}

}
