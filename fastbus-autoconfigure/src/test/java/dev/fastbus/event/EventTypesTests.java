package dev.fastbus.event;

import java.io.InputStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.fastbus.BroadcastEvent;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FastbusException;
import dev.fastbus.store.ChannelPattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.context.ApplicationEvent;
import org.springframework.core.io.DefaultResourceLoader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;

class EventTypesTests {

	@Test
	void twoTypesOnOneChannelAreRefused() {
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> types(Placed.class, Namesake.class))
			.withMessageContainingAll("$Placed", "$Namesake", "'orders.placed'");
	}

	@Test
	void patternIsNoChannel() {
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> types(Wild.class))
			.withMessageContainingAll("$Wild", "'orders.*'");
	}

	@Test
	void subscriptionIsNoWiderThanItsChannelsNeed() {
		assertThat(types(Placed.class).pattern()).hasToString("orders.placed");
		ChannelPattern pattern = types(Placed.class, Deep.class, Paid.class).pattern();
		assertThat(List.of("orders.placed", "orders.paid", "orders.other", "other.placed")).filteredOn(pattern::matches)
			.containsExactly("orders.placed", "orders.paid");
	}

	static Stream<Arguments> uncarried() {
		return Stream.of(Arguments.of(Generic.class, "is generic"), Arguments.of(Classic.class, "ApplicationEvent"),
				Arguments.of(Runnable.class, "abstract type"),
				Arguments.of(Untyped.class, "Untyped.value is an Object"),
				Arguments.of(Streams.class, "Streams.all[] has the abstract type java.io.InputStream"),
				Arguments.of(Shape.class, "Shape.value is an Object"), Arguments.of(Keyed.class, "Key deserializer"),
				Arguments.of(Ambiguous.class, "no constructor"), Arguments.of(Hidden.class, "none is written"),
				Arguments.of(HalfHidden.class, "HalfHidden.secret is read but never written"),
				Arguments.of(Stamped.class, "Stamped.at is written but never read"));
	}

	@ParameterizedTest
	@MethodSource("uncarried")
	void typeThatWouldNotBeReadBackIsRefused(Class<?> type, String reason) {
		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> JsonCheck.requireCarried(type, JsonMapper.shared()))
			.withMessageContainingAll(type.getName(), reason);
	}

	@ParameterizedTest
	@ValueSource(classes = { Placed.class, Rich.class, Bean.class })
	void ordinaryTypeIsAccepted(Class<?> type) {
		assertThatNoException().isThrownBy(() -> JsonCheck.requireCarried(type, JsonMapper.shared()));
	}

	private static EventTypes types(Class<?>... types) {
		return new EventTypes(Stream.of(types).map(Class::getName).toArray(String[]::new), new DefaultResourceLoader());
	}

	@BroadcastEvent("orders.placed")
	record Placed() {
	}

	@BroadcastEvent("orders.placed")
	record Namesake() {
	}

	@BroadcastEvent("orders.paid")
	record Paid() {
	}

	@BroadcastEvent("users.eu.left")
	record Deep() {
	}

	@BroadcastEvent("orders.*")
	record Wild() {
	}

	record Rich(UUID id, Instant at, BigDecimal price, Optional<String> note, byte[] raw, DeliveryMode mode,
			Map<String, Object> extras, JsonNode tree, List<Rich> parts, Generic<String> box, Sku sku,
			@JsonProperty("n") int renamed, @JsonIgnore Runnable callback) {
	}

	record Sku(@JsonValue String text) {
	}

	static class Bean {

		private transient int hash;

		private String name;

		public String getName() {
			return this.name;
		}

		public void setName(String name) {
			this.name = name;
		}

		public boolean isNamed() {
			return this.name != null;
		}

	}

	record Generic<T>(T value) {
	}

	@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
	@JsonSubTypes(@JsonSubTypes.Type(Untyped.class))
	interface Shape {

	}

	record Untyped(Object value) implements Shape {
	}

	record Streams(List<InputStream> all) {
	}

	record Keyed(Map<Streams, String> byKey) {
	}

	static class Classic extends ApplicationEvent {

		Classic(Object source) {
			super(source);
		}

	}

	static class Ambiguous {

		Ambiguous(List<String> a, int b) {
		}

		Ambiguous(int a, int b) {
		}

	}

	static class Hidden {

		private int id;

	}

	static class HalfHidden {

		public int id;

		private int secret;

		public void setSecret(int secret) {
			this.secret = secret;
		}

	}

	static class Stamped {

		private final long at = System.nanoTime();

		public long getAt() {
			return this.at;
		}

	}

}
