package dev.fastbus.sample;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.tomcat.TomcatConnectorCustomizer;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/**
 * Shows fastbus in a browser, on loopback.
 */
@SpringBootApplication(proxyBeanMethods = false)
@EnableCaching
public final class SampleApplication {

	private static final Logger logger = LoggerFactory.getLogger(SampleApplication.class);

	public static void main(String[] args) {
		start(args);
	}

	static ConfigurableApplicationContext start(String... args) {
		ConfigurableApplicationContext context = builder().initializers(new StorageInitializer(null)).run(args);
		logger.info("Open http://localhost:{}/", context.getEnvironment().getProperty("local.server.port"));
		return context;
	}

	static SpringApplicationBuilder builder() {
		return new SpringApplicationBuilder(SampleApplication.class).main(SampleApplication.class);
	}

	// A channel may hold slashes, which Tomcat would refuse even when they are encoded.
	@Bean
	TomcatConnectorCustomizer encodedSlashes() {
		return (connector) -> {
			connector.setEncodedSolidusHandling("passthrough");
			connector.setEncodedReverseSolidusHandling("passthrough");
		};
	}

}
