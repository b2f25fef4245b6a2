package dev.fastbus.web;

import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusSseAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusStompAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.mockito.Mockito.CALLS_REAL_METHODS;
import static org.mockito.Mockito.mock;

class WebAutoConfigurationTests {

	private static final AutoConfigurations WEB = AutoConfigurations.of(FastbusSseAutoConfiguration.class,
			FastbusStompAutoConfiguration.class);

	private static final String[] ROUTE = { "fastbus.stomp.routes[0].pattern=a",
			"fastbus.stomp.routes[0].destination=/topic/a" };

	private final WebApplicationContextRunner web = new WebApplicationContextRunner().withConfiguration(WEB)
		.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class))
		.withPropertyValues("fastbus.store=memory");

	private final ApplicationContextRunner withoutWeb = new ApplicationContextRunner().withConfiguration(WEB)
		.withClassLoader(
				new FilteredClassLoader("org.springframework.web", "org.springframework.messaging", "jakarta.servlet"));

	@Test
	void streamsBackOff() {
		BroadcastStreams own = mock(BroadcastStreams.class);

		this.web.run((context) -> assertThat(context).hasSingleBean(BroadcastStreams.class));
		this.web.withBean(BroadcastStreams.class, () -> own)
			.run((context) -> assertThat(context).getBean(BroadcastStreams.class).isSameAs(own));
		this.web.withPropertyValues("fastbus.enabled=false")
			.run((context) -> assertThat(context).doesNotHaveBean(BroadcastStreams.class));
		this.withoutWeb.run((context) -> assertThat(context).doesNotHaveBean(BroadcastStreams.class));
	}

	@Test
	void reactiveApplicationGetsOnlyReactiveStreamsWhichBackOff() {
		ReactiveBroadcastStreams own = mock(ReactiveBroadcastStreams.class);
		ReactiveWebApplicationContextRunner reactive = new ReactiveWebApplicationContextRunner().withConfiguration(WEB)
			.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class))
			.withPropertyValues("fastbus.store=memory");

		reactive.run((context) -> assertThat(context).hasSingleBean(ReactiveBroadcastStreams.class)
			.doesNotHaveBean(BroadcastStreams.class));
		reactive.withBean(ReactiveBroadcastStreams.class, () -> own)
			.run((context) -> assertThat(context).getBean(ReactiveBroadcastStreams.class).isSameAs(own));
		this.web.run((context) -> assertThat(context).doesNotHaveBean(ReactiveBroadcastStreams.class));
	}

	@Test
	void applicationsOwnStreamsNeverIgnoreAFilterOrMapper() {
		BroadcastStreams own = mock(BroadcastStreams.class, CALLS_REAL_METHODS);

		assertThatException().isThrownBy(() -> own.withFilter((message) -> false))
			.withMessageContaining("does not implement withFilter");
		assertThatException().isThrownBy(() -> own.withMapper((message) -> ""))
			.withMessageContaining("does not implement withMapper");
	}

	@ParameterizedTest
	@ValueSource(strings = { "max-streams", "buffer-size", "heartbeat-interval", "stall-timeout", "reconnect-delay" })
	void zeroLimitStopsStartUp(String name) {
		this.web.withPropertyValues("fastbus.sse." + name + "=0")
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("fastbus.sse." + name));
	}

	@Test
	void routeWithNoBrokerStopsStartUp() {
		this.web.withPropertyValues(ROUTE)
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("@EnableWebSocketMessageBroker"));
		this.withoutWeb.withPropertyValues(ROUTE)
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("spring-boot-starter-websocket"));
	}

	@ParameterizedTest
	@CsvSource({ "pattern, a..b, empty segment", "destination, '', must not be null",
			"destination, /topic/*, plain text", "destination, /topic/{channel}/x, plain text",
			"destination, /queue/a, [/topic]" })
	void badRouteStopsStartUp(String name, String value, String reason) {
		String property = "fastbus.stomp.routes[0]." + name;

		this.web.withUserConfiguration(StompBridgeTests.Broker.class)
			.withPropertyValues(ROUTE)
			.withPropertyValues(property + "=" + value)
			.run((context) -> assertThat(context).getFailure().hasMessageContainingAll(property, reason));
	}

	@Test
	void sharedDestinationsThatCannotWorkStopStartUp() {
		String property = "fastbus.stomp.shared-destinations";

		this.withoutWeb.withPropertyValues(property + "=/topic/**")
			.run((context) -> assertThat(context).getFailure().hasMessageContainingAll(property, "starter-websocket"));
		this.web.withPropertyValues(property + "=/topic/**")
			.run((context) -> assertThat(context).getFailure().hasMessageContainingAll(property, "simple broker"));
		this.web.withUserConfiguration(StompBridgeTests.Broker.class)
			.withPropertyValues(property + "=/**,/user/**,/topic/a,topic/**")
			.run((context) -> assertThat(context).getFailure()
				.hasMessageContainingAll(property, "'topic/**'", "[/topic]"));
	}

}
