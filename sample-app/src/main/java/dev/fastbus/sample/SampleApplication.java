package dev.fastbus.sample;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.tomcat.TomcatConnectorCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;

/**
 * Shows fastbus in a browser, on loopback.
 */
@SpringBootApplication(proxyBeanMethods = false)
public final class SampleApplication {

	private static final Logger logger = LoggerFactory.getLogger(SampleApplication.class);

	public static void main(String[] args) {
		start(args);
	}

	static ConfigurableApplicationContext start(String... args) {
		SpringApplication application = new SpringApplication(SampleApplication.class);
		application.addInitializers(new StorageInitializer());
		return application.run(args);
	}

	// A channel may hold slashes, which Tomcat would refuse even when they are encoded.
	@Bean
	TomcatConnectorCustomizer encodedSlashes() {
		return (connector) -> {
			connector.setEncodedSolidusHandling("passthrough");
			connector.setEncodedReverseSolidusHandling("passthrough");
		};
	}

	@EventListener
	void announce(ApplicationReadyEvent event) {
		logger.info("Open http://localhost:{}/",
				event.getApplicationContext().getEnvironment().getProperty("local.server.port"));
	}

}
