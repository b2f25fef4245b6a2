package dev.fastbus.autoconfigure;

import java.lang.reflect.Proxy;
import java.util.Map;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BatchedBroadcaster;
import dev.fastbus.broadcast.LoggingErrorHandler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;

class FastbusAutoConfigurationTests {

	private final ApplicationContextRunner runner = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class))
		.withPropertyValues("fastbus.store=memory");

	@ParameterizedTest
	@CsvSource({ "SYNC, SYNC", "report_and_discard, REPORT_AND_DISCARD", "report-and-discard, REPORT_AND_DISCARD" })
	void modeBindsInAnySpelling(String value, DeliveryMode mode) {
		this.runner.withPropertyValues("fastbus.mode=" + value)
			.run((context) -> assertThat(context.getBean(FastbusProperties.class).mode()).isEqualTo(mode));
	}

	@Test
	void environmentVariablesBind() {
		Map<String, Object> variables = Map.of("FASTBUS_MODE", "SYNC", "FASTBUS_QUEUE_MAXMESSAGES", "7",
				"FASTBUS_CHANNELS_0_PATTERN", "a.*", "FASTBUS_CHANNELS_0_MODE", "report_and_discard");
		this.runner
			.withInitializer((context) -> context.getEnvironment()
				.getPropertySources()
				.addFirst(new SystemEnvironmentPropertySource("test-systemEnvironment", variables)))
			.run((context) -> {
				FastbusProperties properties = context.getBean(FastbusProperties.class);
				assertThat(properties.mode()).isEqualTo(DeliveryMode.SYNC);
				assertThat(properties.queue().maxMessages()).isEqualTo(7);
				assertThat(properties.channels())
					.containsExactly(new FastbusProperties.Channel("a.*", DeliveryMode.REPORT_AND_DISCARD));
			});
	}

	@ParameterizedTest
	@CsvSource(textBlock = """
			mode=retyr,                   fastbus.mode
			mode=store-and-forward,       fastbus.spool.directory
			enabled=flase,                fastbus.enabled
			queue.max-messages=0,         fastbus.queue.max-messages
			queue.max-wait=-1s,           fastbus.queue.max-wait
			batch.max-size=1GB,           fastbus.batch.max-size
			batch.linger=10s,             fastbus.batch.linger
			max-message-size=65MB,        fastbus.queue.max-size
			write-timeout=0,              fastbus.write-timeout
			retry.initial-backoff=6s,     fastbus.retry.max-backoff
			channels[0].pattern=a,        fastbus.channels[0].mode
			channels[0].mode=sync,        fastbus.channels[0].pattern
			""")
	void badSettingStopsStartUpNamingTheProperty(String setting, String named) {
		this.runner.withPropertyValues("fastbus." + setting)
			.run((context) -> assertThat(context).getFailure().hasStackTraceContaining(named));
	}

	@Test
	void worksWithNoMeterRegistryAndLogsFailuresByDefault() {
		this.runner.run((context) -> assertThat(context).hasSingleBean(Broadcaster.class)
			.getBean(BroadcastErrorHandler.class)
			.isInstanceOf(LoggingErrorHandler.class));
	}

	@Test
	void backsOffForTheApplicationsOwnBeans() {
		this.runner.withBean("own", Broadcaster.class, () -> unusable(Broadcaster.class))
			.withBean("handler", BroadcastErrorHandler.class, () -> unusable(BroadcastErrorHandler.class))
			.run((context) -> assertThat(context).doesNotHaveBean(BatchedBroadcaster.class)
				.doesNotHaveBean(LoggingErrorHandler.class));
	}

	@Test
	void nothingOfFastbusIsSetUpWhenDisabled() {
		Class<?>[] all = ImportCandidates.load(AutoConfiguration.class, null)
			.getCandidates()
			.stream()
			.filter((name) -> name.startsWith("dev.fastbus."))
			.map((name) -> ClassUtils.resolveClassName(name, null))
			.toArray(Class[]::new);
		new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(all))
			.withPropertyValues("fastbus.enabled=false")
			.run((context) -> assertThat(context.getBeanDefinitionNames())
				.noneMatch((name) -> name.contains("fastbus")));
	}

	// Wiring alone must not call these beans.
	private static <T> T unusable(Class<T> type) {
		return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] { type },
				(proxy, method, arguments) -> switch (method.getName()) {
					case "hashCode" -> System.identityHashCode(proxy);
					case "equals" -> proxy == arguments[0];
					case "toString" -> type.getName();
					default -> throw new AssertionError("Unexpected call to " + method);
				}));
	}

}
