package dev.fastbus.web.sse;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * One event, whose data is one line of JSON.
 *
 * @param type its type, or {@code null} for a message
 * @param id where a client that has it resumes, if that moves
 * @param bytes all of it in the {@code text/event-stream} format, which streams may share
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed
record Event(@Nullable String type, @Nullable Position id, byte[] bytes) {

	static Event of(@Nullable String type, byte[] json, @Nullable Position id) {
		// In JSON a raw line break is only ever white space, as from a mapper that
		// indents.
		for (int i = 0; i < json.length; i++) {
			if (json[i] == '\n' || json[i] == '\r') {
				json[i] = ' ';
			}
		}
		ByteArrayOutputStream event = new ByteArrayOutputStream(json.length + 64);
		event.writeBytes(beforeData(type));
		event.writeBytes(json);
		event.writeBytes(afterData(id));
		return new Event(type, id, event.toByteArray());
	}

	String data() {
		int start = beforeData(this.type).length;
		int end = this.bytes.length - afterData(this.id).length;
		return new String(this.bytes, start, end - start, StandardCharsets.UTF_8);
	}

	private static byte[] beforeData(@Nullable String type) {
		return utf8((type != null) ? "event: " + type + "\ndata: " : "data: ");
	}

	// The id comes last, so that no client takes it from an event that was cut short.
	private static byte[] afterData(@Nullable Position id) {
		return utf8((id != null) ? "\nid: " + id + "\n\n" : "\n\n");
	}

	static byte[] utf8(String text) {
		return text.getBytes(StandardCharsets.UTF_8);
	}

}
