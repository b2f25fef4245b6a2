package dev.fastbus.autoconfigure;

import java.lang.reflect.Parameter;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.Broadcaster;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.PostgresStore;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

/**
 * Values as people and deployment tools write them: empty, padded, or in another case.
 */
class TypedConfigurationTests {

	static Stream<Class<?>> propertyClasses() {
		ClassPathScanningCandidateComponentProvider scanner = new ClassPathScanningCandidateComponentProvider(false);
		scanner.addIncludeFilter(new AnnotationTypeFilter(ConfigurationProperties.class));
		return scanner.findCandidateComponents(FastbusProperties.class.getPackageName())
			.stream()
			.map((found) -> ClassUtils.resolveClassName(found.getBeanClassName(), null));
	}

	@ParameterizedTest
	@MethodSource("propertyClasses")
	void untidyValueMeansWhatTheTidyOneDoesOrIsRefusedByName(Class<?> type) {
		String prefix = type.getAnnotation(ConfigurationProperties.class).value();
		Map<String, String> samples = new LinkedHashMap<>();
		collectSamples(type, prefix, samples);
		List<String> misread = new ArrayList<>();
		samples.forEach((name, tidy) -> {
			Object expected = bind(type, prefix, name, tidy);
			for (String typed : List.of(" " + tidy, tidy + " ", tidy + "\r")) {
				if (!isSameOrRefused(expected, bind(type, prefix, name, typed), name)) {
					misread.add(name + "='" + typed + "'");
				}
			}
			for (String blank : List.of("", " ")) {
				if (!name.contains("[") && !isSameOrRefused(bind(type, prefix, "unrelated", ""),
						bind(type, prefix, name, blank), name)) {
					misread.add(name + "='" + blank + "'");
				}
			}
		});

		assertThat(samples).isNotEmpty();
		assertThat(misread).isEmpty();
	}

	@ParameterizedTest
	@ValueSource(strings = { "", " Postgres " })
	void emptyOrPaddedStoreIsPostgres(String store) {
		try (TestDatabase database = TestLogs.migrated(PostgresServer.shared());
				TestInstance instance = TestInstance.on(database)
					.with("fastbus.store=" + store, "fastbus.datasource.url=", "fastbus.datasource.username=",
							"fastbus.datasource.password=")
					.start()) {
			assertThat(instance.bus().store()).isInstanceOf(PostgresStore.class);
			assertThat(instance.bus().store().whyNotReady()).isEmpty();
		}
	}

	@Test
	void paddedMemoryStoreNeedsNoDatabase() {
		try (TestInstance instance = TestInstance.builder().with("fastbus.store=MEMORY ").start()) {
			assertThat(instance.context().getBeanNamesForType(TestBus.class)).hasSize(1);
		}
	}

	@Test
	void misspeltStoreIsNamed() {
		assertThatException().isThrownBy(TestInstance.builder().with("fastbus.store=postgress")::start)
			.withStackTraceContaining("'fastbus.store'");
	}

	@ParameterizedTest
	@ValueSource(strings = { "false ", " FALSE" })
	void paddedFalseTurnsFastbusOff(String enabled) {
		TestInstance instance = TestInstance.builder()
			.with("fastbus.enabled=" + enabled, "fastbus.store=memory")
			.start();

		assertThat(instance.context().getBeanNamesForType(Broadcaster.class)).isEmpty();
		instance.context().close();
	}

	@ParameterizedTest
	@ValueSource(strings = { "", "migrate " })
	void emptyOrPaddedSchemaModeDoesNotWaitForTheApplicationsMigrations(String mode) {
		StandardEnvironment environment = new StandardEnvironment();
		environment.getPropertySources()
			.addFirst(new MapPropertySource("test", Map.of("fastbus.store", "postgres", "fastbus.schema.mode", mode)));

		assertThat(new UnmigratedSchemaDetector(environment).getDependsOnDatabaseInitializationBeanTypes()).isEmpty();
	}

	// A password may have blanks around it, and a map's keys are the user's.
	private static void collectSamples(Class<?> type, String prefix, Map<String, String> samples) {
		RecordComponent[] components = type.getRecordComponents();
		for (int i = 0; i < components.length; i++) {
			Class<?> kind = components[i].getType();
			String name = prefix + "." + components[i].getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
			DefaultValue preset = canonicalParameter(type, i).getAnnotation(DefaultValue.class);
			if (kind.isRecord()) {
				collectSamples(kind, name, samples);
			}
			else if (components[i].getGenericType().getTypeName().equals("java.util.List<java.lang.String>")) {
				samples.put(name, "/text");
			}
			else if (kind == List.class) {
				collectSamples(
						(Class<?>) ((ParameterizedType) components[i].getGenericType()).getActualTypeArguments()[0],
						name + "[0]", samples);
			}
			else if (kind.isEnum()) {
				samples.put(name, kind.getEnumConstants()[0].toString());
			}
			else if (preset != null && preset.value().length > 0) {
				samples.put(name, preset.value()[0]);
			}
			else if (kind != Map.class && !name.endsWith("password")) {
				samples.put(name, (kind == String.class) ? "text" : "1000");
			}
		}
	}

	private static Parameter canonicalParameter(Class<?> type, int index) {
		Class<?>[] types = Stream.of(type.getRecordComponents()).map(RecordComponent::getType).toArray(Class[]::new);
		return ClassUtils.getConstructorIfAvailable(type, types).getParameters()[index];
	}

	private static Object bind(Class<?> type, String prefix, String name, String value) {
		try {
			return new Binder(new MapConfigurationPropertySource(Map.of(name, value))).bindOrCreate(prefix, type);
		}
		catch (BindException ex) {
			return ex;
		}
	}

	private static boolean isSameOrRefused(Object expected, Object actual, String name) {
		return (actual instanceof BindException refusal)
				? (refusal.getMessage() + NestedExceptionUtils.getRootCause(refusal)).contains(name)
				: actual.equals(expected);
	}

}
