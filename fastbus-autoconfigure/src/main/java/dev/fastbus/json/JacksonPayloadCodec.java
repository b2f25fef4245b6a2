package dev.fastbus.json;

import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.function.Supplier;

import dev.fastbus.FastbusException;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.log.Text;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.json.JsonMapper;

/**
 * A {@link PayloadCodec} on a {@link JsonMapper}.
 */
public final class JacksonPayloadCodec implements PayloadCodec {

	private final Supplier<JsonMapper> mapper;

	public JacksonPayloadCodec(Supplier<JsonMapper> mapper) {
		this.mapper = mapper;
	}

	@Override
	public byte[] encode(Object value) {
		try {
			String json = this.mapper.get().writeValueAsString(value);
			return Text.requireWellFormed(json, "payload's JSON").getBytes(StandardCharsets.UTF_8);
		}
		catch (JacksonException ex) {
			throw new IllegalArgumentException("The payload, a " + value.getClass().getName()
					+ ", cannot be written as JSON: " + ex.getOriginalMessage(), ex);
		}
	}

	@Override
	public Object decode(byte[] json, Type type) {
		JsonMapper mapper = this.mapper.get();
		Object value;
		try {
			value = mapper.readValue(json, mapper.constructType(type));
		}
		catch (JacksonException ex) {
			// Jackson's message quotes the payload, and this one is logged.
			TokenStreamLocation at = ex.getLocation();
			throw new FastbusException(
					"The payload cannot be read as " + type.getTypeName() + ": " + ex.getClass().getSimpleName()
							+ ((at != null) ? " at line " + at.getLineNr() + ", column " + at.getColumnNr() : ""));
		}
		if (value == null) {
			throw new FastbusException("The payload cannot be read as " + type.getTypeName() + ": it is JSON's null");
		}
		return value;
	}

}
