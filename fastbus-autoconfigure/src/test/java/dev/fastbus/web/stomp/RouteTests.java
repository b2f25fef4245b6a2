package dev.fastbus.web.stomp;

import java.util.List;

import dev.fastbus.store.ChannelPattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static org.assertj.core.api.Assertions.assertThat;

class RouteTests {

	@ParameterizedTest
	@CsvSource({ "chat.room-1_a, /t/chat.room-1_a", "a/b, /t/a%2Fb", "a*?{x}, /t/a%2A%3F%7Bx%7D", "a b+, /t/a%20b%2B",
			"a%2Fb, /t/a%252Fb", "é:, /t/%C3%A9%3A" })
	void channelIsOneLiteralPathSegment(String channel, String destination) {
		Route route = Route.of(ChannelPattern.ALL, "/t/{channel}");

		assertThat(route.destinationOf(channel)).isEqualTo(destination);
		assertThat(route.gapDestinations(List.of(destination, destination))).containsExactly(destination);
	}

	@ParameterizedTest
	@CsvSource({ "chat.*, /t/chat.a, true", "chat.*, /t/chat.*, true", "chat.*, /t/chat.eu*, true",
			"chat.*, /t/*.eu, true", "chat.*, /**, true", "chat.**, /t/chat, true", "chat, /t/chat.**, true",
			"**, /t/{any}, true", "é.*, /t/%C3%A9.*, true", "chat.*, /t/chat.a.b, false", "chat.*, /t/prices.*, false",
			"chat.*, /q/chat.a, false", "chat.*, /t/chat.%, false" })
	void gapGoesToSubscriptionsThatTheRouteMayFeed(String pattern, String subscribed, boolean expected) {
		Route route = Route.of(ChannelPattern.parse(pattern), "/t/{channel}");

		assertThat(route.gapDestinations(List.of(subscribed))).hasSize(expected ? 1 : 0);
	}

}
