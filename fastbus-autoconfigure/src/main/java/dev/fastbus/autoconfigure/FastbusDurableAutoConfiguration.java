package dev.fastbus.autoconfigure;

import dev.fastbus.DurableListeners;
import dev.fastbus.listener.AsyncMethods;
import dev.fastbus.log.DurableStore;
import dev.fastbus.log.ListenerTransactions;
import dev.fastbus.log.LogReader;
import dev.fastbus.metrics.ReceiveMeters;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.StoredDurableListeners;
import dev.fastbus.receive.Subscriptions;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Wires durable listeners, on whichever {@link DurableStore} there is.
 */
@AutoConfiguration(after = FastbusPostgresDurableAutoConfiguration.class)
@ConditionalOnFastbus
@ConditionalOnBean(DurableStore.class)
@EnableConfigurationProperties(DurableProperties.class)
public final class FastbusDurableAutoConfiguration {

	// They finish their calls and hand over their leases before other subscriptions stop.
	private static final int PHASE = 200;

	@Bean
	DurableSubscriptions fastbusDurableSubscriptions(Subscriptions subscriptions, LogReader log, DurableStore store,
			ObjectProvider<ListenerTransactions> transactions, DurableProperties properties,
			ObjectProvider<MeterRegistry> registries) {
		DurableSubscriptions durable = new DurableSubscriptions(subscriptions, log, store,
				transactions.getIfAvailable(() -> ListenerTransactions.NONE), properties.toSettings());
		registries.ifUnique((registry) -> ReceiveMeters.gauge(durable, registry));
		return durable;
	}

	@Bean
	@ConditionalOnMissingBean
	DurableListeners fastbusDurableListeners(DurableSubscriptions subscriptions) {
		return new StoredDurableListeners(subscriptions, AsyncMethods::requireNoneIn);
	}

	@Bean
	PhasedLifecycle fastbusDurableLifecycle(DurableSubscriptions subscriptions) {
		return new PhasedLifecycle(PHASE, subscriptions::start, subscriptions::stop);
	}

}
