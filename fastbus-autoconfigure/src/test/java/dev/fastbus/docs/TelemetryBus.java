package dev.fastbus.docs;

import dev.fastbus.Broadcaster;
import dev.fastbus.Receiver;
import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusBulkAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusPostgresAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusReceiveAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusRetentionAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusSpoolAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusTransactionAutoConfiguration;

import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.stereotype.Component;

@Component
class TelemetryBus implements DisposableBean {

	private final ConfigurableApplicationContext context;

	TelemetryBus(@Value("${telemetry.url}") String url, @Value("${telemetry.username}") String username,
			@Value("${telemetry.password}") String password) {
		SpringApplication bus = new SpringApplication(Parts.class);
		bus.setWebApplicationType(WebApplicationType.NONE);
		bus.setBannerMode(Banner.Mode.OFF);
		bus.setRegisterShutdownHook(false);
		bus.setEnvironmentPrefix("telemetry");
		this.context = bus.run("--spring.config.name=telemetry", "--fastbus.datasource.url=" + url,
				"--fastbus.datasource.username=" + username, "--fastbus.datasource.password=" + password,
				"--fastbus.schema.name=telemetry_log", "--fastbus.retention.max-size=1GB");
	}

	Broadcaster broadcaster() {
		return this.context.getBean(Broadcaster.class);
	}

	Receiver receiver() {
		return this.context.getBean(Receiver.class);
	}

	@Override
	public void destroy() {
		this.context.close();
	}

	@ImportAutoConfiguration({ FastbusAutoConfiguration.class, FastbusPostgresAutoConfiguration.class,
			FastbusReceiveAutoConfiguration.class, FastbusRetentionAutoConfiguration.class,
			FastbusTransactionAutoConfiguration.class, FastbusSpoolAutoConfiguration.class,
			FastbusBulkAutoConfiguration.class })
	static class Parts {

	}

}
