package dev.fastbus.json;

import java.util.Base64;

import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * Messages and gaps as browsers get them: one line of UTF-8 JSON. The mapper is not the
 * application's, whose settings must not change a wire format.
 */
public final class EventJson {

	private static final JsonMapper MAPPER = new JsonMapper();

	private EventJson() {
	}

	public static byte[] of(ReceivedMessage message) {
		ObjectNode json = MAPPER.createObjectNode()
			.put("channel", message.channel())
			.put("sequence", message.sequence())
			.put("timestamp", message.timestamp().toString());
		message.headers().forEach(json.putObject("headers")::put);
		try {
			json.put("text", message.text());
		}
		catch (FastbusException notText) {
			json.put("base64", Base64.getEncoder().encodeToString(message.bytes()));
		}
		return MAPPER.writeValueAsBytes(json);
	}

	public static byte[] of(Gap gap) {
		ObjectNode json = MAPPER.createObjectNode().put("reason", gap.reason().name());
		gap.missed().ifPresent((missed) -> json.put("missed", missed));
		return MAPPER.writeValueAsBytes(json);
	}

}
