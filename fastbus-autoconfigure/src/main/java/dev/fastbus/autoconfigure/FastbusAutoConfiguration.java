package dev.fastbus.autoconfigure;

import javax.sql.DataSource;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bus;
import dev.fastbus.Cluster;
import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.FastbusDataSource;
import dev.fastbus.Receiver;
import dev.fastbus.broadcast.BatchedBroadcaster;
import dev.fastbus.broadcast.LoggingErrorHandler;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.bus.StoreMove;
import dev.fastbus.listener.ListenerRegistrar;
import dev.fastbus.test.TestBus;
import dev.fastbus.transaction.TransactionWatcher;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/**
 * Makes the application's buses from properties, ties them to the context's life, and
 * exposes their parts as beans.
 */
@AutoConfiguration(after = DataSourceAutoConfiguration.class)
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusProperties.class)
@Import(NamedBusBeans.Registrar.class)
public final class FastbusAutoConfiguration {

	@Bean
	static ConfigurationPropertiesBindHandlerAdvisor fastbusNoLimitBinding() {
		return NoLimitBindHandler::new;
	}

	@Bean
	static TransactionWatcher fastbusTransactionWatcher() {
		return new TransactionWatcher();
	}

	@Bean
	static ListenerRegistrar fastbusListenerRegistrar(ConfigurableListableBeanFactory beans) {
		return new ListenerRegistrar(beans, Phases.SUBSCRIBING);
	}

	@Bean
	@ConditionalOnMissingBean
	BroadcastErrorHandler fastbusErrorHandler() {
		return new LoggingErrorHandler();
	}

	@Bean
	SpringFramework fastbusFramework(ApplicationContext context, TransactionWatcher watcher) {
		return new SpringFramework(context, watcher);
	}

	// Opened at once, so that other beans can send and subscribe while they are
	// initialized.
	@Bean
	Buses fastbusBuses(FastbusProperties properties, SpringFramework framework,
			@FastbusDataSource ObjectProvider<DataSource> dedicated, ConfigurableApplicationContext context) {
		return new BusFactory(context, framework, new StoreChoice(dedicated, context.getBeanFactory()))
			.openAll(properties);
	}

	@Bean
	SendingLifecycle fastbusSendingLifecycle(Buses buses, ConfigurableApplicationContext context) {
		return new SendingLifecycle(buses, context);
	}

	@Bean
	PhasedLifecycle fastbusReceivingLifecycle(Buses buses) {
		return new PhasedLifecycle(Phases.RECEIVING, () -> buses.all().forEach(DefaultBus::start),
				() -> buses.together(DefaultBus::stopReceiving));
	}

	@Bean
	PhasedLifecycle fastbusJoiningLifecycle(Buses buses) {
		return PhasedLifecycle.starting(Phases.JOINING, () -> {
			buses.all().forEach(DefaultBus::join);
			buses.moves().forEach(StoreMove::start);
		});
	}

	// All buses are closed together.
	@Bean(destroyMethod = "")
	@Qualifier(Bus.DEFAULT_NAME)
	Bus fastbusBus(Buses buses) {
		return buses.defaultBus();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean(Broadcaster.class)
	BatchedBroadcaster fastbusBroadcaster(Buses buses) {
		return buses.defaultBus().broadcaster();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	Receiver fastbusReceiver(Buses buses) {
		return buses.defaultBus().receiver();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	BroadcastHistory fastbusHistory(Buses buses) {
		return buses.defaultBus().history();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	DurableListeners fastbusDurableListeners(Buses buses) {
		return buses.defaultBus().durableListeners();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	DeadLetters fastbusDeadLetters(Buses buses) {
		return buses.defaultBus().deadLetters();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	BroadcastRetention fastbusRetention(Buses buses) {
		return buses.defaultBus().retention();
	}

	@Bean
	@Qualifier(Bus.DEFAULT_NAME)
	@ConditionalOnMissingBean
	Cluster fastbusCluster(Buses buses) {
		return buses.defaultBus().cluster();
	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnPossibleMemoryStore
	static final class TestBusConfiguration {

		@Bean
		@Qualifier(Bus.DEFAULT_NAME)
		@ConditionalOnMissingBean
		@Nullable TestBus fastbusTestBus(Buses buses, FastbusProperties properties) {
			return NamedBusBeans.testBusOf(buses.defaultBus(), properties);
		}

	}

}
