package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.actuate.BusDescriptor;
import dev.fastbus.event.shop.Shop;
import dev.fastbus.postgres.CapturingSocketFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

import org.springframework.aot.generate.DefaultGenerationContext;
import org.springframework.aot.generate.InMemoryGeneratedFiles;
import org.springframework.aot.generate.NameGenerator;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.aot.ApplicationContextAotGenerator;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.javapoet.ClassName;
import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.proxies;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.reflection;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.resource;

/**
 * Processes an application ahead of time, as its build would: with no database, and none
 * of the settings of a deployment.
 */
class RuntimeHintsTests {

	private static final String MIGRATIONS = "dev/fastbus/postgres/migration/";

	private static RuntimeHints hints;

	private static List<String> beans;

	@BeforeAll
	static void processAheadOfTime() {
		Class<?>[] configurations = ImportCandidates.load(AutoConfiguration.class, null)
			.getCandidates()
			.stream()
			.filter((name) -> name.startsWith("dev.fastbus."))
			.map((name) -> ClassUtils.resolveClassName(name, null))
			.toArray(Class[]::new);
		DefaultGenerationContext generation = new DefaultGenerationContext(
				new NameGenerator(ClassName.get("example", "Shop")), new InMemoryGeneratedFiles());
		try (AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext()) {
			context.getEnvironment()
				.getPropertySources()
				.addFirst(new MapPropertySource("test",
						Map.of("management.endpoints.web.exposure.include", "*", "fastbus.buses.audit.mode", "sync")));
			context.register(Orders.class, Shop.class);
			context.register(Configurations.getClasses(AutoConfigurations.of(configurations)));
			new ApplicationContextAotGenerator().processAheadOfTime(context, generation);
			beans = List.of(context.getBeanDefinitionNames());
		}
		hints = generation.getRuntimeHints();
	}

	@Test
	void coverEveryMigrationAndTheConnectionThatRunsThem() throws IOException {
		Resource[] scripts = new PathMatchingResourcePatternResolver().getResources("classpath:" + MIGRATIONS + "*");

		assertThat(scripts).isNotEmpty()
			.allMatch((script) -> resource().forResource(MIGRATIONS + script.getFilename()).test(hints));
		assertThat(hints).matches(proxies().forInterfaces(Connection.class))
			.matches(reflection().onMethodInvocation(Connection.class, "getMetaData"));
	}

	@Test
	void coverTheSocketFactory() throws NoSuchMethodException {
		assertThat(hints).matches(
				reflection().onConstructorInvocation(CapturingSocketFactory.class.getConstructor(Properties.class)));
	}

	@Test
	void coverPropertiesAndTheEndpointsAnswer() {
		assertThat(List.of(FastbusProperties.class, FastbusProperties.LogSchema.class,
				FastbusProperties.Datasource.class, FastbusProperties.Spool.class, BusDescriptor.Queue.class))
			.allMatch((type) -> reflection().onType(type).test(hints));
	}

	@Test
	void coverListenerMethodsAndNoOthers() {
		assertThat(hints).matches(reflection().onMethodInvocation(Orders.class, "onLines"))
			.matches(reflection().onMethodInvocation(Orders.class, "onGap"))
			.matches(reflection().onMethodInvocation(Consumer.class, "accept"))
			.matches(reflection().onMethodInvocation(Orders.class, "other").negate());
	}

	@Test
	void coverPayloadsAndWhatTheyHold() {
		assertThat(hints).matches(reflection().onMethodInvocation(Shipped.class, "id"))
			.matches(reflection().onMethodInvocation(Line.class, "price"))
			.matches(reflection().onMethodInvocation(Price.class, "cents"))
			.matches(reflection().onType(Gap.class).negate());
	}

	@Test
	void busesAreMadeAtRunTimeSoThatASpoolDirectoryCanBeSetAfterTheBuild() {
		assertThat(beans).contains("fastbusBuses", "fastbus.audit.broadcaster");
	}

	@Test
	void eventTypesAreFoundInTheBuild() {
		assertThat(beans).contains("fastbusEventTypes");
		assertThat(hints).matches(reflection().onMethodInvocation(Shop.Shipped.class, "id"));
	}

	record Shipped(String id) {
	}

	record Line(Price price) {
	}

	record Price(long cents) {
	}

	static class Orders implements Consumer<Shipped> {

		@Override
		@BroadcastListener("orders.shipped")
		public void accept(Shipped shipped) {
		}

		@BroadcastListener("orders.lines")
		void onLines(List<Line> lines, ReceivedMessage message) {
		}

		@BroadcastListener("orders.*")
		void onGap(Gap gap) {
		}

		void other() {
		}

	}

}
