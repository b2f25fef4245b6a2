package dev.fastbus.web;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

import dev.fastbus.support.Deadline;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * A client on a bare socket, which reads only when a test asks for an event.
 */
final class SseClient implements AutoCloseable {

	private final Socket socket = new Socket();

	private final Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

	private final InputStream in;

	private final BufferedReader body;

	private final int status;

	private String retry;

	SseClient(WebInstance instance, String path) throws IOException {
		this(instance, path, null);
	}

	SseClient(WebInstance instance, String path, Object lastEventId) throws IOException {
		this.socket.setReceiveBufferSize(64 * 1024);
		this.socket.setSoTimeout((int) TIMEOUT.toMillis());
		this.socket.connect(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), instance.port()));
		this.socket.getOutputStream()
			.write(("GET " + path + " HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n"
					+ ((lastEventId != null) ? "Last-Event-ID: " + lastEventId + "\r\n" : "") + "\r\n")
				.getBytes(StandardCharsets.UTF_8));
		this.in = new BufferedInputStream(this.socket.getInputStream());
		this.status = Integer.parseInt(httpLine().split(" ")[1]);
		for (String line = httpLine(); !line.isEmpty(); line = httpLine()) {
			this.headers.put(line.split(": ", 2)[0], line.split(": ", 2)[1]);
		}
		this.body = new BufferedReader(new InputStreamReader(new Body(), StandardCharsets.UTF_8));
	}

	int status() {
		return this.status;
	}

	String header(String name) {
		return this.headers.get(name);
	}

	String retry() {
		return this.retry;
	}

	String line() throws IOException {
		return this.body.readLine();
	}

	/** Returns the next whole event, or {@code null} at the end of the stream. */
	Event next() throws IOException {
		Map<String, String> fields = new HashMap<>();
		for (String line = line(); line != null; line = line()) {
			String[] field = line.split(": ?", 2);
			if (field[0].equals("retry")) {
				this.retry = field[1];
			}
			else if (field.length == 2) {
				assertThat(fields.put(field[0], field[1])).as("an earlier '%s' field", field[0]).isNull();
			}
			else if (line.isEmpty() && fields.containsKey("data")) {
				return new Event(fields.getOrDefault("event", "message"), fields.get("id"), fields.get("data"));
			}
		}
		return null;
	}

	Event nextButHeartbeats() throws IOException {
		Deadline deadline = Deadline.after(TIMEOUT);
		Event event = next();
		while (event != null && event.type().equals("heartbeat")) {
			assertThat(deadline.hasPassed()).as("only heartbeats came").isFalse();
			event = next();
		}
		return event;
	}

	List<Event> untilEnd() throws IOException {
		List<Event> events = new ArrayList<>();
		for (Event event = nextButHeartbeats(); event != null; event = nextButHeartbeats()) {
			events.add(event);
		}
		return events;
	}

	@Override
	public void close() throws IOException {
		this.socket.close();
	}

	private String httpLine() throws IOException {
		StringBuilder line = new StringBuilder();
		for (int c = this.in.read(); c >= 0 && c != '\n'; c = this.in.read()) {
			line.append((char) c);
		}
		return line.toString().strip();
	}

	record Event(String type, String id, String data) {

		JsonNode json() {
			return JsonMapper.shared().readTree(this.data);
		}

		String text() {
			return json().required("text").asString();
		}

		long sequence() {
			return json().required("sequence").asLong();
		}

	}

	private final class Body extends InputStream {

		private final String length = header("Content-Length");

		private boolean last = this.length != null;

		private int left = this.last ? Integer.parseInt(this.length) : 0;

		@Override
		public int read(byte[] bytes, int offset, int wanted) throws IOException {
			if (this.left == 0 && !this.last) {
				String size = httpLine();
				size = size.isEmpty() ? httpLine() : size;
				this.left = size.isEmpty() ? 0 : Integer.parseInt(size, 16);
				this.last = this.left == 0;
			}
			int count = (this.left > 0) ? SseClient.this.in.read(bytes, offset, Math.min(wanted, this.left)) : -1;
			this.left -= Math.max(0, count);
			return count;
		}

		@Override
		public int read() throws IOException {
			byte[] one = new byte[1];
			return (read(one, 0, 1) < 0) ? -1 : one[0] & 0xFF;
		}

	}

}
