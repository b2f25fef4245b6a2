package dev.fastbus.autoconfigure;

import java.util.List;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Bus;
import dev.fastbus.Cluster;
import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.Receiver;
import dev.fastbus.broadcast.BatchedBroadcaster;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbus.MemoryTestBus;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.AutowireCandidateQualifier;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/**
 * Exposes the parts of each named bus as beans that only {@code @Qualifier("<name>")}
 * selects. They come from factory methods, which AOT can write out, as it cannot a
 * supplier.
 */
final class NamedBusBeans {

	private static final List<String> METHODS = List.of("bus", "broadcaster", "receiver", "history", "durableListeners",
			"deadLetters", "retention", "cluster");

	private NamedBusBeans() {
	}

	static Bus bus(String name, Buses buses) {
		return buses.get(name);
	}

	static BatchedBroadcaster broadcaster(String name, Buses buses) {
		return buses.get(name).broadcaster();
	}

	static Receiver receiver(String name, Buses buses) {
		return buses.get(name).receiver();
	}

	static BroadcastHistory history(String name, Buses buses) {
		return buses.get(name).history();
	}

	static DurableListeners durableListeners(String name, Buses buses) {
		return buses.get(name).durableListeners();
	}

	static DeadLetters deadLetters(String name, Buses buses) {
		return buses.get(name).deadLetters();
	}

	static BroadcastRetention retention(String name, Buses buses) {
		return buses.get(name).retention();
	}

	static Cluster cluster(String name, Buses buses) {
		return buses.get(name).cluster();
	}

	static @Nullable TestBus testBus(String name, Buses buses, Environment environment) {
		return testBusOf(buses.get(name), new NamedBuses(environment).bind(name));
	}

	// Beans are defined before the database, and with it the store, is known.
	static @Nullable TestBus testBusOf(DefaultBus bus, FastbusProperties properties) {
		return (bus.store() instanceof MemoryStore) ? new MemoryTestBus(bus, properties.memory().awaitTimeout()) : null;
	}

	static final class Registrar implements ImportBeanDefinitionRegistrar {

		private final Environment environment;

		private final ClassLoader classLoader;

		Registrar(Environment environment, ClassLoader classLoader) {
			this.environment = environment;
			this.classLoader = classLoader;
		}

		@Override
		public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
			for (String name : new NamedBuses(this.environment).names()) {
				METHODS.forEach((method) -> register(registry, name, method));
				if (StoreChoice.mayBeMemory(name, this.environment, this.classLoader)) {
					register(registry, name, "testBus");
				}
			}
		}

		private static void register(BeanDefinitionRegistry registry, String name, String method) {
			RootBeanDefinition definition = new RootBeanDefinition(NamedBusBeans.class);
			definition.setUniqueFactoryMethodName(method);
			definition.getConstructorArgumentValues().addIndexedArgumentValue(0, name);
			definition.setAutowireMode(AbstractBeanDefinition.AUTOWIRE_CONSTRUCTOR);
			definition.addQualifier(new AutowireCandidateQualifier(Qualifier.class, name));
			definition.setDefaultCandidate(false);
			definition.setDestroyMethodName("");
			registry.registerBeanDefinition("fastbus." + name + "." + method, definition);
		}

	}

}
