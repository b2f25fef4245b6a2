package dev.fastbus.sample;

import java.nio.file.Path;
import java.util.Map;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.aot.AbstractAotProcessor;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.util.StringUtils;

/**
 * Starts the embedded database unless {@code spring.datasource.url} names another, and
 * chooses a spool directory that belongs to whichever it is.
 */
final class StorageInitializer implements ApplicationContextInitializer<GenericApplicationContext> {

	// The limits are short, so that a visitor can watch them run out.
	private static final Map<String, Object> EMBEDDED_DEFAULTS = Map.of("fastbus.write-timeout", "3s",
			"fastbus.retry.timeout", "10s", "fastbus.retry.max-attempts", "100", "fastbus.retry.max-backoff", "500ms",
			"fastbus.retention.max-size", "256MB", "fastbus.durable.lease", "5s", "fastbus.cluster.lease", "5s",
			"spring.datasource.hikari.validation-timeout", "500",
			"spring.datasource.hikari.data-source-properties.socketTimeout", "3");

	private final @Nullable EmbeddedDatabase shared;

	/**
	 * Creates an initializer.
	 * @param shared the embedded database, if the first instance has started one
	 */
	StorageInitializer(@Nullable EmbeddedDatabase shared) {
		this.shared = shared;
	}

	@Override
	public void initialize(GenericApplicationContext context) {
		if (Boolean.getBoolean(AbstractAotProcessor.AOT_PROCESSING)) {
			return;
		}
		MutablePropertySources sources = context.getEnvironment().getPropertySources();
		String servers = jetStreamServers(context.getEnvironment());
		if (!servers.isEmpty()) {
			// There, no message can commit with an order.
			sources.addLast(new MapPropertySource("jetStream", Map.of("sample.shop-mode", "store-and-forward")));
		}
		if (this.shared != null) {
			connect(sources, this.shared, Instance.B);
			return;
		}
		String url = context.getEnvironment().getProperty("spring.datasource.url", "");
		if (StringUtils.hasText(url)) {
			// What is left in a spool must not be forwarded to a different database.
			Path spool = Path.of(System.getProperty("java.io.tmpdir"),
					"fastbus-sample-spool-" + Integer.toHexString((url + servers).hashCode()));
			sources.addLast(new MapPropertySource("spool", Map.of("fastbus.spool.directory", spool.toString())));
			return;
		}
		EmbeddedDatabase database = new EmbeddedDatabase();
		connect(sources, database, Instance.A);
		DefaultListableBeanFactory beans = context.getDefaultListableBeanFactory();
		beans.registerSingleton("embeddedDatabase", database);
		// Beans are destroyed after the queues have drained, and the first one last.
		beans.registerDisposableBean("embeddedDatabase", database::close);
	}

	static String jetStreamServers(Environment environment) {
		return environment.getProperty("fastbus.jetstream.servers", "").strip();
	}

	private static void connect(MutablePropertySources sources, EmbeddedDatabase database, Instance instance) {
		sources.addFirst(new MapPropertySource("embeddedDatabase", database.connectionProperties(instance)));
		sources.addLast(new MapPropertySource("embeddedDefaults", EMBEDDED_DEFAULTS));
		sources.addLast(new MapPropertySource("spool", Map.of("fastbus.spool.directory", database.spool().toString())));
	}

}
