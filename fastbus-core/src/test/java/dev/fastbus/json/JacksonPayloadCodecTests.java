package dev.fastbus.json;

import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.fastbus.FastbusException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.ValueSerializerModifier;
import tools.jackson.databind.ser.bean.BeanSerializerBase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

class JacksonPayloadCodecTests {

	private static final Shape CIRCLE = new Circle(1);

	private static final Shape SQUARE = new Square(2);

	private static final JsonMapper STRICT = JsonMapper.builder()
		.propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
		.enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES,
				DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
				DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
		.build();

	private final JacksonPayloadCodec codec = new JacksonPayloadCodec(() -> STRICT);

	@Test
	void polymorphicValuesKeepTheirTypeInContainers() {
		assertRoundTrip(List.of(CIRCLE, SQUARE), new TypeReference<List<Shape>>() {
		});
		assertRoundTrip(Map.of("a", List.of(Set.of(CIRCLE))), new TypeReference<Map<String, List<Set<Shape>>>>() {
		});
		assertRoundTrip(Optional.of(SQUARE), new TypeReference<Optional<Shape>>() {
		});
		assertThat(this.codec.decode(this.codec.encode(new Object[] { CIRCLE, SQUARE }), Shape[].class))
			.isEqualTo(new Shape[] { CIRCLE, SQUARE });
	}

	@Test
	void polymorphicValuesKeepTheirTypeInGenericClasses() {
		assertRoundTrip(new Envelope<>(CIRCLE, List.of(SQUARE)), new TypeReference<Envelope<Shape>>() {
		});
	}

	@Test
	void valuesWhoseTypeIsDeclaredAreWrittenAsTheMapperWritesThem() {
		for (Object value : List.of(CIRCLE, new Shape[] { SQUARE },
				new Drawing(CIRCLE, List.of(SQUARE), new Circle(3), CIRCLE), List.of(new Item("a", 1)))) {
			assertThat(this.codec.encode(value)).asString().isEqualTo(STRICT.writeValueAsString(value));
		}
	}

	@Test
	void applicationsOwnSerializersAreLeftAlone() {
		ValueSerializerModifier hideCircles = new ValueSerializerModifier() {

			@Override
			public ValueSerializer<?> modifySerializer(SerializationConfig config, BeanDescription.Supplier bean,
					ValueSerializer<?> serializer) {
				return (serializer instanceof BeanSerializerBase) ? new Hiding() : serializer;
			}

		};
		JsonMapper mapper = JsonMapper.builder()
			.addModule(new SimpleModule().setSerializerModifier(hideCircles))
			.build();

		assertThat(new JacksonPayloadCodec(() -> mapper).encode(List.of(CIRCLE))).asString().isEqualTo("[\"hidden\"]");
	}

	@Test
	void payloadSurvivesAFieldBeingAddedOrRemoved() {
		assertThat(decode("{\"id\":\"a\"}", Item.class)).isEqualTo(new Item("a", 0));
		assertThat(decode("{\"quantity\":1,\"colour\":{}}", Item.class)).isEqualTo(new Item(null, 1));
	}

	@Test
	void nullIsNoNumberAndARequiredFieldIsRequired() {
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> decode("null", int.class));
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> decode("{\"quantity\":null}", Item.class));
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> decode("{}", Versioned.class))
			.withMessageContaining("'version'");
	}

	@ParameterizedTest
	@CsvSource(delimiter = '|', textBlock = """
			{"line_items":[{},{"quantity":"secret"}]}   | 'line_items[1].quantity'
			{"by_customer":{"secret":{"quantity":[]}}}  | 'by_customer.*.quantity'
			{"by_customer":{"id":{"quantity":[]}}}      | 'by_customer.*.quantity'
			{"open":{"secret":"secret"}}                | 'open.*'
			{"shape":{"type":"secret"}}                 | 'shape'
			""")
	void errorNamesTheFieldAndQuotesNothingOfThePayload(String json, String field) {
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> decode(json, Order.class))
			.withMessageContaining("'" + field + "'")
			.withMessageNotContaining("secret")
			.withNoCause();
	}

	private <T> void assertRoundTrip(T value, TypeReference<T> type) {
		assertThat(this.codec.decode(this.codec.encode(value), type.getType())).isEqualTo(value);
	}

	private Object decode(String json, Type type) {
		return this.codec.decode(json.getBytes(StandardCharsets.UTF_8), type);
	}

	@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "type")
	@JsonSubTypes({ @JsonSubTypes.Type(Circle.class), @JsonSubTypes.Type(Square.class) })
	interface Shape {

	}

	record Circle(int radius) implements Shape {
	}

	record Square(int side) implements Shape {
	}

	record Envelope<T>(T first, List<T> rest) {
	}

	record Drawing(Shape first, List<Shape> rest, @JsonTypeInfo(use = JsonTypeInfo.Id.NONE) Circle bare,
			@JsonTypeInfo(use = JsonTypeInfo.Id.NONE) Object anything) {
	}

	record Item(String id, int quantity) {
	}

	record Versioned(@JsonProperty(required = true) int version) {
	}

	record Order(List<Item> lineItems, Map<String, Item> byCustomer, Open open, Shape shape) {
	}

	static class Hiding extends ValueSerializer<Object> {

		@Override
		public void serialize(Object value, JsonGenerator generator, SerializationContext context) {
			generator.writeString("hidden");
		}

	}

	static class Open {

		@JsonAnySetter
		void set(String name, int value) {
		}

	}

}
