package dev.fastbus.autoconfigure;

import dev.fastbus.autoconfigure.FastbusProperties.Store;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.log.DurableStore;
import dev.fastbus.log.MessageLog;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.memory.MemoryDurableStore;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbus.Deliveries;
import dev.fastbus.testbus.MemoryTestBus;
import dev.fastbus.testbus.SentMessages;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Wires the memory store and {@link TestBus}. It comes before the PostgreSQL store, and
 * so before everything that waits to see whether there is a store.
 */
@AutoConfiguration(before = FastbusPostgresAutoConfiguration.class)
@ConditionalOnFastbus
@ConditionalOnStore(Store.MEMORY)
@ConditionalOnMissingBean(MessageLog.class)
@EnableConfigurationProperties(MemoryProperties.class)
public final class FastbusMemoryAutoConfiguration {

	private static final Logger logger = LoggerFactory.getLogger(FastbusMemoryAutoConfiguration.class);

	@Bean
	SentMessages fastbusSentMessages(MemoryProperties properties) {
		return new SentMessages(properties.maxSize().toBytes());
	}

	@Bean
	MemoryLog fastbusMessageLog(MemoryProperties properties, SentMessages sent) {
		logger.warn("fastbus.store is memory, which is for tests: messages reach no other instance "
				+ "and end with this process");
		return new MemoryLog(properties.maxSize().toBytes(), sent::add);
	}

	@Bean
	@ConditionalOnMissingBean
	DurableStore fastbusDurableStore(MemoryLog log) {
		return new MemoryDurableStore(log);
	}

	@Bean
	@ConditionalOnMissingBean
	TestBus fastbusTestBus(MemoryLog log, SentMessages sent, Lanes lanes, Subscriptions subscriptions,
			DurableSubscriptions durable, PayloadCodec codec, MemoryProperties properties) {
		return new MemoryTestBus(log, sent, new Deliveries(log, lanes, subscriptions, durable), codec,
				properties.awaitTimeout());
	}

}
