package dev.fastbus.autoconfigure;

import java.util.List;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BatchedBroadcaster;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.FailureReporter;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.broadcast.LoggingErrorHandler;
import dev.fastbus.broadcast.MessageEncoder;
import dev.fastbus.broadcast.ModeRules;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.bulk.BulkLane;
import dev.fastbus.json.JacksonPayloadCodec;
import dev.fastbus.log.MessageLog;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.metrics.BroadcastMeters;
import io.micrometer.core.instrument.MeterRegistry;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.util.function.SingletonSupplier;

/**
 * Auto-configuration for sending.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusProperties.class)
public final class FastbusAutoConfiguration {

	@Bean
	@ConditionalOnMissingBean
	PayloadCodec fastbusPayloadCodec(ObjectProvider<JsonMapper> mappers) {
		return new JacksonPayloadCodec(SingletonSupplier
			.of(() -> mappers.getIfUnique(() -> JsonMapper.builder().findAndAddModules().build())));
	}

	@Bean
	@ConditionalOnMissingBean
	BroadcastErrorHandler fastbusErrorHandler() {
		return new LoggingErrorHandler();
	}

	@Bean
	ErrorHandlers fastbusErrorHandlers(ObjectProvider<BroadcastErrorHandler> handlers) {
		return new ErrorHandlers(SingletonSupplier.of(() -> handlers.orderedStream().toList()));
	}

	@Bean
	Delivery fastbusDelivery(FastbusProperties properties, MessageLog log, ErrorHandlers handlers,
			ObjectProvider<MeterRegistry> registries) {
		BroadcastSettings settings = properties.toSettings();
		MeterRegistry registry = registries.getIfUnique();
		BroadcastObserver observer = (registry != null) ? new BroadcastMeters(registry) : BroadcastObserver.NONE;
		return new Delivery(log, settings, observer,
				new FailureReporter(handlers.all()::obtain, observer, settings.queue()), new ReceiptCallbacks());
	}

	// Started at once, so that other beans can broadcast while they are initialized.
	@Bean(initMethod = "start", destroyMethod = "stop")
	Lanes fastbusLanes(Delivery delivery, ObjectProvider<Lane> others) {
		Lanes lanes = new Lanes(delivery, others.orderedStream().toList());
		delivery.observer().registerGauges(lanes);
		return lanes;
	}

	@Bean
	LanesLifecycle fastbusLanesLifecycle(Lanes lanes, ConfigurableApplicationContext context) {
		return new LanesLifecycle(lanes, context);
	}

	@Bean
	MessageEncoder fastbusMessageEncoder(FastbusProperties properties, PayloadCodec codec,
			ObjectProvider<SendTracer> tracer) {
		return new MessageEncoder(codec, properties.maxMessageBytes(), tracer.getIfAvailable());
	}

	@Bean
	@Lazy(false)
	@ConditionalOnMissingBean(Broadcaster.class)
	BatchedBroadcaster fastbusBroadcaster(FastbusProperties properties, Delivery delivery, Lanes lanes,
			MessageEncoder encoder, ObjectProvider<Transactions> transactions, ObjectProvider<BulkLane> bulks) {
		ModeRules modes = properties.toModeRules();
		requireOutbox(lanes, "mode", modes.defaultMode());
		for (int i = 0; i < modes.rules().size(); i++) {
			requireOutbox(lanes, "channels[" + i + "].mode", modes.rules().get(i).mode());
		}
		SingletonSupplier<BulkLane> bulkLane = new SingletonSupplier<>(bulks.getIfAvailable(), bulks::getObject);
		return new BatchedBroadcaster(lanes, encoder, modes, transactions.getIfAvailable(() -> Transactions.NONE),
				delivery.observer(), (options) -> bulkLane.obtain().open(options));
	}

	private static void requireOutbox(Lanes lanes, String property, DeliveryMode mode) {
		PropertyChecks.check(lanes.supports(mode), property, mode.label(), "This mode needs fastbus.spool.directory.");
	}

	/**
	 * The error handler beans. They are looked up late, so that they may depend on the
	 * broadcaster, but by the end of start-up, so that they exist at shutdown.
	 */
	record ErrorHandlers(SingletonSupplier<List<BroadcastErrorHandler>> all) implements SmartInitializingSingleton {

		@Override
		public void afterSingletonsInstantiated() {
			this.all.obtain();
		}

	}

}
