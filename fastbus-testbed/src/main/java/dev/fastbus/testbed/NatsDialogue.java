package dev.fastbus.testbed;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.ObjIntConsumer;

import org.jspecify.annotations.Nullable;

/**
 * Reads a client's side of the NATS protocol one operation at a time. Markers are looked
 * for in a request's subject, its headers and the first bytes of its payload.
 */
final class NatsDialogue implements Dialogue {

	private static final int PAYLOAD_SHOWN = 10;

	private static final int MAX_INBOX = 256;

	private final InputStream in;

	private final Valve valve;

	private final ObjIntConsumer<byte[]> wiretap;

	private @Nullable String inbox;

	private @Nullable String awaited;

	private String lastScanned = "";

	NatsDialogue(InputStream in, Valve valve, ObjIntConsumer<byte[]> wiretap) {
		this.in = new BufferedInputStream(in);
		this.valve = valve;
		this.wiretap = wiretap;
	}

	@Override
	public Request next() throws IOException {
		ByteArrayOutputStream bytes = new ByteArrayOutputStream();
		for (int next = 0; next != '\n'; bytes.write(next)) {
			next = this.in.read();
			if (next < 0) {
				throw new EOFException();
			}
		}
		List<String> words = List.of(bytes.toString(StandardCharsets.ISO_8859_1).strip().split(" +", -1));
		boolean headers = words.get(0).equals("HPUB");
		int payloadAt = bytes.size();
		this.inbox = null;
		if (headers || words.get(0).equals("PUB")) {
			int length = Integer.parseInt(words.get(words.size() - 1)) + 2;
			byte[] payload = this.in.readNBytes(length);
			if (payload.length < length) {
				throw new EOFException();
			}
			bytes.writeBytes(payload);
			payloadAt += headers ? Integer.parseInt(words.get(words.size() - 2)) : 0;
			this.inbox = (words.size() > (headers ? 4 : 3)) ? words.get(2) : null;
		}
		this.valve.pass();
		byte[] request = bytes.toByteArray();
		if (this.inbox != null) {
			this.wiretap.accept(request, payloadAt);
		}
		return new Request(ByteBuffer.wrap(request), (this.inbox == null) ? List.of() : List.of(new String(request, 0,
				Math.min(payloadAt + PAYLOAD_SHOWN, request.length), StandardCharsets.ISO_8859_1)));
	}

	@Override
	public synchronized void expectAnswer() {
		this.awaited = this.inbox;
	}

	@Override
	public synchronized void scanReplies(byte[] bytes, int length) {
		if (this.awaited != null) {
			String text = this.lastScanned + new String(bytes, 0, length, StandardCharsets.ISO_8859_1);
			this.lastScanned = text.substring(Math.max(0, text.length() - MAX_INBOX));
			this.awaited = text.contains(this.awaited) ? null : this.awaited;
		}
	}

	@Override
	public synchronized boolean isAnswered() {
		return this.awaited == null;
	}

}
