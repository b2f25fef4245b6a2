package dev.fastbus;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.testbed.TestDatabase;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceTransactionManagerAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.transaction.autoconfigure.TransactionAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * One instance of an application with fastbus, JDBC and transactions. Closing it checks
 * the meters' equation, and that the error handler heard of every failure counted.
 */
public final class TestInstance implements AutoCloseable {

	/** An upper bound for waits that should end at once. */
	public static final Duration TIMEOUT = Duration.ofSeconds(30);

	private final AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();

	private final SimpleMeterRegistry registry = new SimpleMeterRegistry();

	private final List<BroadcastFailure> failures = new CopyOnWriteArrayList<>();

	private boolean handlersMayBlock;

	private TestInstance() {
	}

	public static Builder builder() {
		return new Builder();
	}

	public static Builder on(TestDatabase database) {
		return on(database, database.url());
	}

	/** Connects through a proxy or pooler on another port. */
	public static Builder on(TestDatabase database, int port) {
		return on(database, database.url(port));
	}

	private static Builder on(TestDatabase database, String url) {
		return builder().with("spring.datasource.url=" + url, "spring.datasource.username=" + database.username(),
				"spring.datasource.password=" + database.password(), "spring.datasource.hikari.minimum-idle=0");
	}

	public ConfigurableApplicationContext context() {
		return this.context;
	}

	public <T> T bean(Class<T> type) {
		return this.context.getBean(type);
	}

	public DefaultBus bus() {
		return bean(Buses.class).defaultBus();
	}

	public Broadcaster broadcaster() {
		return bean(Broadcaster.class);
	}

	public Receiver receiver() {
		return bean(Receiver.class);
	}

	public MeterRegistry registry() {
		return this.registry;
	}

	/** Returns the reports that the error handler has had so far. */
	public List<BroadcastFailure> failures() {
		return this.failures;
	}

	/** Waits until the error handler has heard of exactly so many messages. */
	public List<BroadcastFailure> awaitFailures(long messages) {
		await().atMost(TIMEOUT)
			.pollInterval(Duration.ofMillis(5))
			.untilAsserted(() -> assertThat(reported()).isEqualTo(messages));
		return this.failures;
	}

	/** Sums the counters called {@code fastbus.<name>} that have the tags. */
	public long count(String name, String... tags) {
		return (long) this.registry.find("fastbus." + name)
			.tags(tags)
			.counters()
			.stream()
			.mapToDouble(Counter::count)
			.sum();
	}

	public long pending(DeliveryMode mode) {
		return (long) this.registry.get("fastbus.messages.pending").tag("mode", mode.label()).gauge().value();
	}

	@Override
	public void close() {
		this.context.close();
		for (DeliveryMode mode : DeliveryMode.values()) {
			assertThat(sum(mode, "stored", "discarded", "indoubt", "deferred")).as("outcomes in %s", mode)
				.isEqualTo(sum(mode, "accepted", "recovered"));
			assertThat(pending(mode)).as("pending in %s after shutdown", mode).isZero();
		}
		if (!this.handlersMayBlock) {
			awaitFailures(count("messages.discarded") + count("messages.indoubt"));
		}
	}

	private long reported() {
		return this.failures.stream().mapToLong(BroadcastFailure::count).sum();
	}

	private long sum(DeliveryMode mode, String... names) {
		return List.of(names).stream().mapToLong((name) -> count("messages." + name, "mode", mode.label())).sum();
	}

	public static final class Builder {

		private final TestInstance instance = new TestInstance();

		private final Map<String, Object> properties = new LinkedHashMap<>();

		private final List<Class<?>> autoConfigurations = new ArrayList<>(
				List.of(DataSourceAutoConfiguration.class, DataSourceTransactionManagerAutoConfiguration.class,
						JdbcTemplateAutoConfiguration.class, TransactionAutoConfiguration.class));

		/** Sets properties, each as {@code name=value}. */
		public Builder with(String... properties) {
			for (String property : properties) {
				String[] parts = property.split("=", 2);
				this.properties.put(parts[0], parts[1]);
			}
			return this;
		}

		/** Adds configuration or component classes. */
		public Builder withClasses(Class<?>... classes) {
			this.instance.context.register(classes);
			return this;
		}

		public <T> Builder withBean(String name, Class<T> type, T bean) {
			this.instance.context.registerBean(name, type, () -> bean);
			return this;
		}

		public Builder withAutoConfiguration(Class<?>... classes) {
			this.autoConfigurations.addAll(List.of(classes));
			return this;
		}

		public Builder lazily() {
			return customize(
					(context) -> context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor()));
		}

		/** Drops the check that every failure reached the handler. */
		public Builder handlersMayBlock() {
			this.instance.handlersMayBlock = true;
			return this;
		}

		public Builder customize(Consumer<AnnotationConfigApplicationContext> customizer) {
			customizer.accept(this.instance.context);
			return this;
		}

		public TestInstance start() {
			AnnotationConfigApplicationContext context = this.instance.context;
			this.properties.putIfAbsent("spring.threads.virtual.enabled", VirtualThreads.ENABLED);
			context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", this.properties));
			ConfigurationPropertySources.attach(context.getEnvironment());
			context.getBeanFactory().registerSingleton("meterRegistry", this.instance.registry);
			withBean("recordingErrorHandler", BroadcastErrorHandler.class, this.instance.failures::add);
			for (String name : ImportCandidates.load(AutoConfiguration.class, null)) {
				if (name.startsWith("dev.fastbus.")) {
					this.autoConfigurations.add(ClassUtils.resolveClassName(name, null));
				}
			}
			context.register(
					Configurations.getClasses(AutoConfigurations.of(this.autoConfigurations.toArray(Class[]::new))));
			context.refresh();
			return this.instance;
		}

	}

}
