package dev.fastbus.autoconfigure;

import dev.fastbus.Receiver;
import dev.fastbus.listener.ListenerRegistrar;
import dev.fastbus.log.LogReader;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.metrics.ReceiveMeters;
import dev.fastbus.receive.HandlerDecorator;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.receive.ReceiveSettings;
import dev.fastbus.receive.Subscriptions;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Wires the {@link Receiver} and listener methods.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties({ FastbusProperties.class, ReceiveProperties.class })
public final class FastbusReceiveAutoConfiguration {

	private static final int PHASE = 100;

	@Bean
	static ListenerRegistrar fastbusListenerRegistrar(ConfigurableListableBeanFactory beans) {
		return new ListenerRegistrar(beans);
	}

	@Bean
	Subscriptions fastbusSubscriptions(LogReader log, PayloadCodec codec, FastbusProperties common,
			ReceiveProperties receive, ObjectProvider<MeterRegistry> registry,
			ObjectProvider<HandlerDecorator> decorator) {
		ReceiveSettings settings = new ReceiveSettings(common.pollInterval(), common.writeTimeout(),
				common.shutdownTimeout(), receive.maxThreads(), receive.bufferSize().toBytes());
		MeterRegistry meterRegistry = registry.getIfUnique();
		if (meterRegistry == null) {
			return new Subscriptions(log, codec, settings, ReceiveObserver.NONE, decorator.getIfAvailable());
		}
		ReceiveMeters meters = new ReceiveMeters(meterRegistry);
		Subscriptions subscriptions = new Subscriptions(log, codec, settings, meters, decorator.getIfAvailable());
		meters.gauge(subscriptions);
		return subscriptions;
	}

	@Bean
	@ConditionalOnMissingBean
	Receiver fastbusReceiver(Subscriptions subscriptions) {
		return subscriptions::subscribe;
	}

	@Bean
	PhasedLifecycle fastbusReceiveLifecycle(Subscriptions subscriptions) {
		return new PhasedLifecycle(PHASE, subscriptions::start, subscriptions::stop);
	}

}
