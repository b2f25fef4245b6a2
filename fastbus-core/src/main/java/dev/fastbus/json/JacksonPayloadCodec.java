package dev.fastbus.json;

import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.function.Supplier;

import dev.fastbus.support.PayloadCodec;
import dev.fastbus.support.Text;
import dev.fastbus.support.UndecodablePayloadException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/**
 * A {@link PayloadCodec} on a copy of the application's {@link JsonMapper}. Sender and
 * receiver may be different versions, so the copy accepts added and missing fields.
 */
public final class JacksonPayloadCodec implements PayloadCodec {

	private final FieldNames fields = new FieldNames();

	private final Supplier<JsonMapper> source;

	private volatile @Nullable JsonMapper mapper;

	public JacksonPayloadCodec(Supplier<JsonMapper> source) {
		this.source = source;
	}

	// No lock, since the source may create beans. Threads that race make equal copies.
	private JsonMapper mapper() {
		JsonMapper mapper = this.mapper;
		if (mapper == null) {
			mapper = adapt(this.source.get());
			this.mapper = mapper;
		}
		return mapper;
	}

	// The modifiers of earlier modules run later, so the application's see no wrappers.
	private JsonMapper adapt(JsonMapper mapper) {
		return mapper.rebuild()
			.disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES,
					DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
					DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
			.removeAllModules()
			.addModule(new SimpleModule("fastbus-payloads").setSerializerModifier(new ErasedTypeIds())
				.setDeserializerModifier(new AbsentPrimitives()))
			.addModule(new SimpleModule("fastbus-field-names").setDeserializerModifier(this.fields))
			.addModules(mapper.registeredModules())
			.build();
	}

	@Override
	public byte[] encode(Object value) {
		try {
			String json = mapper().writeValueAsString(value);
			return Text.requireWellFormed(json, "payload's JSON").getBytes(StandardCharsets.UTF_8);
		}
		catch (JacksonException ex) {
			throw new IllegalArgumentException("The payload, a " + value.getClass().getName()
					+ ", cannot be written as JSON: " + ex.getOriginalMessage(), ex);
		}
	}

	@Override
	public Object decode(byte[] json, Type type) {
		JsonMapper mapper = mapper();
		Object value;
		try {
			value = mapper.readValue(json, mapper.constructType(type));
		}
		catch (RuntimeException ex) {
			throw undecodable(type, describe(ex));
		}
		if (value == null) {
			throw undecodable(type, "it is JSON's null");
		}
		return value;
	}

	// The messages of Jackson and of deserializers quote the payload, and this is logged.
	private String describe(RuntimeException failure) {
		StringBuilder text = new StringBuilder(failure.getClass().getSimpleName());
		if (failure.getCause() != null) {
			text.append(" (").append(failure.getCause().getClass().getSimpleName()).append(')');
		}
		if (failure instanceof JacksonException jackson) {
			String path = this.fields.pathOf(jackson);
			if (!path.isEmpty()) {
				text.append(" in the field '").append(path).append('\'');
			}
			TokenStreamLocation at = jackson.getLocation();
			if (at != null) {
				text.append(" at line ").append(at.getLineNr()).append(", column ").append(at.getColumnNr());
			}
		}
		return text.toString();
	}

	private static UndecodablePayloadException undecodable(Type type, String why) {
		return new UndecodablePayloadException("The payload cannot be read as " + type.getTypeName() + ": " + why,
				null);
	}

}
