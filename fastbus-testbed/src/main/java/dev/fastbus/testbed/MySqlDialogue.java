package dev.fastbus.testbed;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;

/**
 * Follows the protocol of MySQL and MariaDB, without TLS, compression or pipelining.
 */
final class MySqlDialogue implements Dialogue {

	private static final int HEADER = 4;

	// A packet of this length is continued by the next.
	private static final int FULL = 0xFFFFFF;

	private static final int CHUNK = 64 * 1024;

	private static final int QUERY = 3;

	private static final int PREPARE = 0x16;

	private static final int EXECUTE = 0x17;

	private static final int LONGEST_TEXT = 200;

	private static final int DEPRECATE_EOF = 1 << 24;

	private static final int MORE_RESULTS = 8;

	private final InputStream in;

	private final Valve valve;

	// The header of the server's current packet, and enough of it for any status.
	private final ByteBuffer reply = ByteBuffer.allocate(HEADER + 24).order(ByteOrder.LITTLE_ENDIAN);

	// Once a statement is prepared on the server, only its number crosses the wire.
	private final Map<Integer, String> prepared = new HashMap<>();

	private @Nullable String preparing;

	private int replyBytes;

	private boolean continued;

	private int endsPerResult;

	private int endsLeft;

	private boolean answered;

	MySqlDialogue(InputStream in, Valve valve) {
		this.in = new BufferedInputStream(in);
		this.valve = valve;
	}

	@Override
	public Request next() throws IOException {
		ByteArrayOutputStream packets = new ByteArrayOutputStream();
		int length;
		do {
			length = ByteBuffer.wrap(read(HEADER, packets)).order(ByteOrder.LITTLE_ENDIAN).getInt() & FULL;
			for (int left = length; left > 0; left -= CHUNK) {
				read(Math.min(left, CHUNK), packets);
			}
		}
		while (length == FULL);
		byte[] bytes = packets.toByteArray();
		return new Request(ByteBuffer.wrap(bytes), List.of(statement(bytes)));
	}

	private synchronized String statement(byte[] request) {
		ByteBuffer numbers = ByteBuffer.wrap(request).order(ByteOrder.LITTLE_ENDIAN);
		if (this.endsPerResult == 0) {
			// The client's first packet begins with its capabilities.
			this.endsPerResult = ((numbers.getInt(HEADER) & DEPRECATE_EOF) != 0) ? 1 : 2;
		}
		int command = (request.length > HEADER && request[3] == 0) ? request[HEADER] : -1;
		String text = new String(request, HEADER, Math.min(LONGEST_TEXT, request.length - HEADER),
				StandardCharsets.ISO_8859_1);
		this.preparing = (command == PREPARE) ? text : null;
		return switch (command) {
			case QUERY -> text;
			case EXECUTE -> this.prepared.getOrDefault(numbers.getInt(HEADER + 1), "");
			default -> "";
		};
	}

	private byte[] read(int count, ByteArrayOutputStream copy) throws IOException {
		byte[] bytes = this.in.readNBytes(count);
		// Ahead of the check, since a silent link hides the end of the stream too.
		this.valve.pass();
		if (bytes.length < count) {
			throw new EOFException();
		}
		copy.writeBytes(bytes);
		return bytes;
	}

	@Override
	public synchronized void expectAnswer() {
		this.answered = false;
		this.endsLeft = 0;
	}

	@Override
	public synchronized void scanReplies(byte[] bytes, int length) {
		for (int at = 0; at < length;) {
			int size = (this.replyBytes < HEADER) ? HEADER : HEADER + (this.reply.getInt(0) & FULL);
			int taken = Math.min(size - this.replyBytes, length - at);
			this.reply.put(bytes, at, Math.min(taken, this.reply.remaining()));
			this.replyBytes += taken;
			at += taken;
			if (this.replyBytes >= HEADER && this.replyBytes == HEADER + (this.reply.getInt(0) & FULL)) {
				boolean full = this.replyBytes == HEADER + FULL;
				if (!this.continued && this.replyBytes > HEADER) {
					follow(this.reply.get(HEADER) & 0xFF, full);
				}
				this.continued = full;
				this.replyBytes = 0;
				this.reply.clear();
			}
		}
	}

	private void follow(int type, boolean full) {
		if (this.preparing != null && type == 0) {
			this.prepared.put(this.reply.getInt(HEADER + 1), this.preparing);
			this.preparing = null;
		}
		else if (type == 0xFF) {
			this.answered = true;
		}
		else if (this.endsLeft == 0 && type == 0) {
			this.answered = isLast(statusOfOk());
		}
		else if (this.endsLeft == 0) {
			this.endsLeft = this.endsPerResult;
		}
		else if (type == 0xFE && !full && --this.endsLeft == 0) {
			this.answered = isLast((this.endsPerResult == 1) ? statusOfOk() : HEADER + 3);
		}
	}

	// It follows two numbers of varying length.
	private int statusOfOk() {
		int at = HEADER + 1;
		for (int i = 0; i < 2; i++) {
			at += switch (this.reply.get(at) & 0xFF) {
				case 0xFC -> 3;
				case 0xFD -> 4;
				case 0xFE -> 9;
				default -> 1;
			};
		}
		return at;
	}

	private boolean isLast(int status) {
		return (this.reply.get(status) & MORE_RESULTS) == 0;
	}

	@Override
	public synchronized boolean isAnswered() {
		return this.answered;
	}

}
