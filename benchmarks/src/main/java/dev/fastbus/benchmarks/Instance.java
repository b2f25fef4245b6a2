package dev.fastbus.benchmarks;

import java.util.function.Consumer;
import java.util.stream.Collectors;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.FlushResult;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.testbed.TestDatabase;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/**
 * An application with the starter, a meter registry and default settings.
 */
final class Instance implements AutoCloseable {

	private final TestDatabase database;

	private final ConfigurableApplicationContext context;

	Instance(TestDatabase database, String... properties) {
		this(database, application(), properties);
	}

	Instance(TestDatabase database, SpringApplicationBuilder application, String... properties) {
		this.database = database;
		this.context = application
			.properties("spring.datasource.url=" + database.url(), "spring.datasource.username=" + database.username(),
					"spring.datasource.password=" + database.password(), "spring.datasource.hikari.minimum-idle=0")
			.properties(properties)
			.run();
	}

	static SpringApplicationBuilder application() {
		return applicationWithout("org.springframework.modulith.");
	}

	/**
	 * Leaves out a package's auto-configuration, so that no contender pays for another.
	 */
	static SpringApplicationBuilder applicationWithout(String prefix) {
		String excluded = ImportCandidates.load(AutoConfiguration.class, null)
			.getCandidates()
			.stream()
			.filter((name) -> name.startsWith(prefix))
			.collect(Collectors.joining(","));
		return new SpringApplicationBuilder(Application.class).bannerMode(Banner.Mode.OFF)
			.registerShutdownHook(false)
			.properties("spring.autoconfigure.exclude=" + excluded);
	}

	<T> T bean(Class<T> type) {
		return this.context.getBean(type);
	}

	Broadcaster broadcaster() {
		return bean(Broadcaster.class);
	}

	Subscription subscribe(Consumer<ReceivedMessage> listener) {
		return bean(Receiver.class).subscribe("**", StartPosition.now(), handler(listener));
	}

	static BroadcastHandler handler(Consumer<ReceivedMessage> listener) {
		return new BroadcastHandler() {

			@Override
			public void onMessage(ReceivedMessage message) {
				listener.accept(message);
			}

			@Override
			public void onGap(Gap gap) {
				throw new IllegalStateException("Unexpected " + gap);
			}

		};
	}

	/**
	 * Waits until everything sent is stored.
	 */
	void flush() {
		FlushResult result = broadcaster().flush(Run.TIMEOUT);
		Run.expect(0, result.pending() + result.notStored());
	}

	/**
	 * Counts the messages in the log.
	 */
	long stored() {
		return this.database.queryLong("SELECT coalesce(sum(cardinality(ends)), 0) FROM "
				+ this.context.getEnvironment().getProperty("fastbus.schema.name", "fastbus_log") + ".batch");
	}

	@Override
	public void close() {
		this.context.close();
	}

	@EnableAutoConfiguration
	static final class Application {

		@Bean
		MeterRegistry meterRegistry() {
			return new SimpleMeterRegistry();
		}

	}

}
