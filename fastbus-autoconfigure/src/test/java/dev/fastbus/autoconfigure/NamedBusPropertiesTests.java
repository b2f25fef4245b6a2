package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.BusSetting;
import dev.fastbus.DeliveryMode;
import dev.fastbus.TestInstance;
import dev.fastbus.store.SchemaMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.util.unit.DataSize;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

class NamedBusPropertiesTests {

	private final MockEnvironment environment = new MockEnvironment();

	@Test
	void busInheritsAllButChannelsRetentionSchemaAndSpool() {
		FastbusProperties audit = bind("audit-log", "mode=sync", "queue.max-messages=7", "queue.max-wait=1s",
				"schema.mode=validate", "schema.name=shop", "channels[0].pattern=a", "channels[0].mode=retry",
				"retention.max-age=1h", "spool.directory=spool", "durable.listeners.orderMailer.max-attempts=2",
				"durable.listeners[shop.projector].max-attempts=3", "datasource.properties.sslmode=require",
				"buses.audit-log.queue.max-wait=2s", "buses.other.mode=retry");

		assertThat(audit.mode()).isEqualTo(DeliveryMode.SYNC);
		assertThat(audit.queue().maxMessages()).isEqualTo(7);
		assertThat(audit.queue().maxWait()).hasSeconds(2);
		assertThat(audit.durable().listeners().get("orderMailer").maxAttempts()).isEqualTo(2);
		assertThat(audit.durable().listeners().get("shop.projector").maxAttempts()).isEqualTo(3);
		assertThat(audit.datasource().properties()).containsEntry("sslmode", "require");
		assertThat(audit.channels()).isEmpty();
		assertThat(audit.retention().maxAge()).isNull();
		assertThat(audit.schema()).isEqualTo(new FastbusProperties.LogSchema("fastbus_audit_log", SchemaMode.VALIDATE));
		assertThat(Path.of(audit.spool().directory())).isEqualTo(Path.of("spool", "bus-audit-log"));
	}

	@Test
	void anotherLoginDoesNotInheritThePassword() {
		assertThat(bind("audit", "datasource.username=shop", "datasource.password=secret").datasource().password())
			.isEqualTo("secret");
		assertThat(bind("audit", "buses.audit.datasource.username=auditor").datasource().password()).isNull();
	}

	@Test
	void environmentVariablesDeclareAndOverrideABus() {
		this.environment.getPropertySources()
			.addFirst(new SystemEnvironmentPropertySource("test-systemEnvironment",
					Map.of("FASTBUS_BUSES_AUDITLOG_QUEUE_MAXMESSAGES", "7", "FASTBUS_BUSES_TELEMETRY_MODE",
							"REPORT_AND_DISCARD", "FASTBUS_WRITETIMEOUT", "3s")));

		FastbusProperties audit = bind("audit-log", "buses.audit-log.queue.max-messages=5",
				"buses.audit-log.retention.max-age= None");

		assertThat(new NamedBuses(this.environment).names()).containsExactlyInAnyOrder("audit-log", "telemetry");
		assertThat(audit.queue().maxMessages()).isEqualTo(7);
		assertThat(audit.writeTimeout()).hasSeconds(3);
		assertThat(audit.retention().maxAge()).isEqualTo(BusSetting.ANY_AGE);
		assertThat(bind("telemetry").mode()).isEqualTo(DeliveryMode.REPORT_AND_DISCARD);
	}

	@ParameterizedTest
	@CsvSource(delimiter = '|',
			textBlock = """
					audit.retension.max-age=30d      | fastbus.buses.audit.retension.max-age | no such property
					audit.queue.max-mesages=5        | fastbus.buses.audit.queue.max-mesages | no such property
					audit.sse.max-streams=5          | fastbus.buses.audit.sse.max-streams   | no such property
					audit.mode=retyr                 | fastbus.buses.audit.mode              | retyr
					audit.queue.max-messages=0       | fastbus.buses.audit.queue.max-messages | 1 or more
					audit.mode=store-and-forward     | fastbus.buses.audit.mode              | fastbus.buses.audit.spool.directory
					audit.spool.directory=           | fastbus.buses.audit.spool             | must name a directory
					audit.enabled=false              | fastbus.buses.audit                   | cannot be turned off
					default.mode=sync                | fastbus.buses.default                 | Choose another
					1st.mode=sync                    | fastbus.buses.1st                     | start with a letter
					""")
	void mistakeStopsStartUpAndIsNamed(String setting, String property, String reason) {
		assertThatException()
			.isThrownBy(TestInstance.builder().with("fastbus.store=memory", "fastbus.buses." + setting)::start)
			.withStackTraceContaining(property)
			.withStackTraceContaining(reason);
	}

	@Test
	void plainJavaHasTheDefaultsOfTheProperties() throws IOException, IllegalAccessException {
		Map<String, String> documented = new HashMap<>();
		JsonMapper.shared()
			.readTree(Path.of("target/classes/META-INF/spring-configuration-metadata.json"))
			.get("properties")
			.forEach((property) -> documented.put(property.get("name").asString(),
					property.path("defaultValue").asString("")));
		// Unset means something of its own for these two.
		documented.putAll(Map.of("fastbus.max-message-size", "4MB", "fastbus.retention.max-age", ""));
		List<Field> settings = Stream.of(BusSetting.class.getFields())
			.filter((field) -> field.getType() == BusSetting.class)
			.toList();

		assertThat(settings).isNotEmpty();
		for (Field field : settings) {
			BusSetting<?> setting = (BusSetting<?>) field.get(null);
			String text = documented.get("fastbus." + setting.name());
			assertThat(text).as(setting.name()).isNotNull();
			Object value = setting.defaultValue().orElse(null);
			Object expected = (value instanceof Long bytes) ? DataSize.ofBytes(bytes) : value;
			assertThat((expected != null)
					? ApplicationConversionService.getSharedInstance().convert(text, expected.getClass()) : text)
				.as(setting.name())
				.isEqualTo((expected != null) ? expected : "");
		}
	}

	private FastbusProperties bind(String bus, String... properties) {
		for (String property : properties) {
			String[] parts = property.split("=", 2);
			this.environment.setProperty("fastbus." + parts[0], parts[1]);
		}
		return new NamedBuses(this.environment).bind(bus);
	}

}
