package dev.fastbus.testbed;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads a client's side of the PostgreSQL protocol one request at a time: all the
 * messages up to one after which the client may wait for an answer.
 */
final class PostgresDialogue implements Dialogue {

	private static final int SSL_REQUEST = 80877103;

	private static final int GSS_REQUEST = 80877104;

	private static final int MAX_MESSAGE = 1 << 30;

	private static final int CHUNK = 64 * 1024;

	private final InputStream in;

	private final Valve valve;

	// Once a statement is prepared on the server, only its name crosses the wire.
	private final Map<String, String> prepared = new HashMap<>();

	private final List<String> statements = new ArrayList<>();

	private byte[] buffer = new byte[CHUNK];

	private int size;

	private boolean started;

	private final ReplyCounter replies = new ReplyCounter();

	private Answer answer = Answer.OTHER;

	PostgresDialogue(InputStream in, Valve valve) {
		this.in = new BufferedInputStream(in);
		this.valve = valve;
	}

	@Override
	public Dialogue.Request next() throws IOException {
		this.answer = readRequest();
		return new Dialogue.Request(ByteBuffer.wrap(this.buffer, 0, this.size), this.statements);
	}

	@Override
	public void expectAnswer() {
		this.replies.expect(this.answer);
	}

	@Override
	public void scanReplies(byte[] bytes, int length) {
		this.replies.scan(bytes, length);
	}

	@Override
	public boolean isAnswered() {
		return this.replies.allAnswered();
	}

	/**
	 * Reads the next request, replacing the last, and says how the server will answer it.
	 */
	private Answer readRequest() throws IOException {
		this.size = 0;
		this.statements.clear();
		if (!this.started) {
			readBody();
			int code = ByteBuffer.wrap(this.buffer).getInt(4);
			this.started = code != SSL_REQUEST && code != GSS_REQUEST;
			return this.started ? Answer.READY : Answer.ONE_BYTE;
		}
		while (true) {
			read(1);
			char type = (char) this.buffer[this.size - 1];
			inspect(type, readBody());
			if (type == 'S' || type == 'Q' || type == 'F') {
				return Answer.READY;
			}
			if ("PBDEC".indexOf(type) < 0) {
				return Answer.OTHER;
			}
		}
	}

	private void inspect(char type, int body) {
		switch (type) {
			case 'Q' -> this.statements.add(string(body));
			case 'P' -> this.prepared.put(string(body), string(end(body) + 1));
			case 'B' -> this.statements.add(this.prepared.getOrDefault(string(end(body) + 1), ""));
			case 'C' -> {
				if (this.buffer[body] == 'S') {
					this.prepared.remove(string(body + 1));
				}
			}
			default -> {
			}
		}
	}

	private String string(int start) {
		return new String(this.buffer, start, end(start) - start, StandardCharsets.UTF_8);
	}

	private int end(int start) {
		int end = start;
		while (end < this.size && this.buffer[end] != 0) {
			end++;
		}
		return end;
	}

	private int readBody() throws IOException {
		read(4);
		int body = this.size;
		int length = ByteBuffer.wrap(this.buffer).getInt(body - 4);
		if (length < 4 || length > MAX_MESSAGE) {
			throw new IOException("Not the plain PostgreSQL protocol: a message of " + length + " bytes");
		}
		read(length - 4);
		return body;
	}

	private void read(int count) throws IOException {
		int end = this.size + count;
		while (this.size < end) {
			if (this.size == this.buffer.length) {
				this.buffer = Arrays.copyOf(this.buffer, this.size * 2);
			}
			int read = this.in.read(this.buffer, this.size,
					Math.min(CHUNK, Math.min(end, this.buffer.length) - this.size));
			// Ahead of the check, since a silent link hides the end of the stream too.
			this.valve.pass();
			if (read < 0) {
				throw new EOFException();
			}
			this.size += read;
		}
	}

	/** A bare byte, messages that end with ReadyForQuery, or anything else. */
	enum Answer {

		ONE_BYTE, READY, OTHER

	}

}
