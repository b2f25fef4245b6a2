package dev.fastbus.web.stomp;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

import org.springframework.messaging.Message;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.util.MimeType;

/**
 * The stored form of a shared STOMP message: a line of JSON with all that decides who
 * gets it and what they see, and then the payload as it is.
 */
final class SharedFrames {

	private static final JsonMapper MAPPER = new JsonMapper();

	private static final byte END_OF_HEAD = '\n';

	private SharedFrames() {
	}

	static byte[] encode(SimpMessageHeaderAccessor headers, byte[] payload) {
		ObjectNode json = MAPPER.createObjectNode()
			.put("destination", headers.getDestination())
			.put("session", headers.getSessionId())
			.put("contentType", Objects.toString(headers.getContentType(), null));
		ObjectNode nativeHeaders = json.putObject("headers");
		headers.toNativeHeaderMap().forEach((name, values) -> values.forEach(nativeHeaders.putArray(name)::add));
		byte[] head = MAPPER.writeValueAsBytes(json);
		return ByteBuffer.allocate(head.length + 1 + payload.length).put(head).put(END_OF_HEAD).put(payload).array();
	}

	static Message<byte[]> decode(byte[] stored) {
		int end = 0;
		while (stored[end] != END_OF_HEAD) {
			end++;
		}
		JsonNode json = MAPPER.readTree(stored, 0, end);
		SimpMessageHeaderAccessor headers = SimpMessageHeaderAccessor.create(SimpMessageType.MESSAGE);
		headers.setDestination(json.required("destination").stringValue());
		json.path("session").stringValueOpt().ifPresent(headers::setSessionId);
		json.path("contentType").stringValueOpt().map(MimeType::valueOf).ifPresent(headers::setContentType);
		json.path("headers")
			.forEachEntry(
					(name, values) -> values.forEach((value) -> headers.addNativeHeader(name, value.stringValue())));
		return MessageBuilder.createMessage(Arrays.copyOfRange(stored, end + 1, stored.length),
				headers.getMessageHeaders());
	}

}
