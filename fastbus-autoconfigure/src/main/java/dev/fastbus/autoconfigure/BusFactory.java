package dev.fastbus.autoconfigure;

import java.util.Optional;

import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.Framework;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.Store;
import io.micrometer.core.instrument.MeterRegistry;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Maps properties and the application's beans to {@link BusBuilder}, and its refusals
 * back to the properties that caused them.
 */
final class BusFactory {

	private static final Logger logger = LoggerFactory.getLogger(BusFactory.class);

	private final ConfigurableApplicationContext context;

	private final Framework framework;

	private final JdbcStores jdbc;

	private final StoreChoice choice;

	BusFactory(ConfigurableApplicationContext context, Framework framework, StoreChoice choice) {
		this.context = context;
		this.framework = framework;
		this.jdbc = new JdbcStores(choice);
		this.choice = choice;
	}

	/** Makes and opens every bus, or leaves none open. */
	Buses openAll(FastbusProperties defaults) {
		NamedBuses named = new NamedBuses(this.context.getEnvironment());
		Buses buses = new Buses();
		try {
			open(buses, Bus.DEFAULT_NAME, defaults);
			named.names().forEach((name) -> open(buses, name, named.bind(name)));
			buses.requireDistinctLogs();
			move(buses, Bus.DEFAULT_NAME, defaults);
			named.names().forEach((name) -> move(buses, name, named.bind(name)));
			return buses;
		}
		catch (RuntimeException | Error ex) {
			buses.close();
			throw ex;
		}
	}

	private void open(Buses buses, String name, FastbusProperties properties) {
		String prefix = NamedBuses.prefixOf(name);
		try {
			buses.open(configure(BusBuilder.on(store(name, properties)).name(name), name, properties)
				.build(this.framework));
		}
		catch (InvalidSettingException ex) {
			throw new InvalidConfigurationPropertyValueException(
					ex.setting().equals("name") ? prefix : prefix + "." + ex.setting(), ex.value(),
					ex.reason().replace("fastbus.", prefix + "."));
		}
		catch (DatabaseSetupException ex) {
			throw name.equals(Bus.DEFAULT_NAME) ? ex
					: new DatabaseSetupException("The bus '" + name + "' cannot start. " + ex.problem(),
							ex.action() + " This bus's own properties are under " + prefix + ".", ex.getCause());
		}
	}

	private static void move(Buses buses, String name, FastbusProperties properties) {
		String from = properties.movingFrom();
		if (from != null) {
			if (from.equals(name) || !buses.names().contains(from)) {
				throw new InvalidConfigurationPropertyValueException(NamedBuses.prefixOf(name) + ".moving-from", from,
						"It must name another bus, which is on the old store. The buses are " + buses.names() + ".");
			}
			buses.move(from, name);
		}
	}

	private Store store(String name, FastbusProperties properties) {
		Optional<FastbusProperties.Store> named = StoreChoice.named(name, this.context.getEnvironment());
		return switch (named.orElseGet(() -> this.choice.forDatabase(name, properties.datasource()))) {
			case POSTGRES -> this.jdbc.postgres(name, properties);
			case MYSQL -> this.jdbc.mysql(name, properties);
			case JETSTREAM -> {
				requireJetStreamModule();
				yield new JetStreamStores(this.context).create(properties);
			}
			case MEMORY -> {
				logger.warn(
						"{}.store is {}, which is for tests: messages reach no other instance "
								+ "and end with this process",
						NamedBuses.prefixOf(name), named.isPresent() ? "memory"
								: "not set and the database is an embedded one, so the store is memory");
				yield new MemoryStore(properties.memory().maxSize().toBytes());
			}
		};
	}

	private void requireJetStreamModule() {
		if (!ClassUtils.isPresent("dev.fastbus.jetstream.JetStreamStore", this.context.getClassLoader())) {
			throw new DatabaseSetupException("The store is JetStream, but the module for that is missing.",
					"Add the dependency dev.fastbus:fastbus-jetstream.", null);
		}
	}

	private BusBuilder configure(BusBuilder bus, String name, FastbusProperties properties) {
		properties.applyTo(bus);
		Environment environment = this.context.getEnvironment();
		bus.application(environment.getProperty("spring.application.name"),
				environment.getProperty("spring.application.version"));
		// The application has declared its own BroadcastRetention, and with it its own
		// trimming.
		if (name.equals(Bus.DEFAULT_NAME) && !this.context.containsLocalBean("fastbusRetention")) {
			bus.set(BusSetting.RETENTION_AUTOMATIC, false);
		}
		this.context.getBeanProvider(MeterRegistry.class).ifUnique(bus::meterRegistry);
		return bus.connectionEvents(this.context::publishEvent).jsonMapper(() -> jsonMapper(this.context));
	}

	static JsonMapper jsonMapper(ApplicationContext context) {
		return context.getBeanProvider(JsonMapper.class)
			.getIfUnique(() -> JsonMapper.builder().findAndAddModules().build());
	}

}
