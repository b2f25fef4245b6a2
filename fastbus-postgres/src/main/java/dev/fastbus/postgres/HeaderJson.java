package dev.fastbus.postgres;

import java.io.StringWriter;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/**
 * A message's headers as a JSON object of strings.
 */
final class HeaderJson {

	// Whatever was stored must be readable, or one message would stop every reader.
	private static final JsonFactory JSON = JsonFactory.builder()
		.streamReadConstraints(StreamReadConstraints.builder()
			.maxNameLength(Integer.MAX_VALUE)
			.maxStringLength(Integer.MAX_VALUE)
			.build())
		.disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
		.build();

	private HeaderJson() {
	}

	static String write(Map<String, String> headers) {
		StringWriter text = new StringWriter();
		try (JsonGenerator json = JSON.createGenerator(ObjectWriteContext.empty(), text)) {
			json.writeStartObject();
			headers.forEach(json::writeStringProperty);
			json.writeEndObject();
		}
		return text.toString();
	}

	static Map<String, String> read(String text) {
		Map<String, String> headers = new LinkedHashMap<>();
		try (JsonParser json = JSON.createParser(ObjectReadContext.empty(), text)) {
			json.nextToken();
			for (String name = json.nextName(); name != null; name = json.nextName()) {
				json.nextToken();
				headers.put(name, json.getString());
				json.skipChildren();
			}
		}
		return Collections.unmodifiableMap(headers);
	}

}
