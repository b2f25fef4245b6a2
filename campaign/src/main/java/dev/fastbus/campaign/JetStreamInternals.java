package dev.fastbus.campaign;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.store.LogMessage;
import dev.fastbus.testbed.Partway;
import org.jspecify.annotations.Nullable;

/**
 * All that the campaign knows of fastbus's records on JetStream. It reads them with code
 * of its own.
 */
final class JetStreamInternals {

	static final String LOG = "fastbus_log";

	static final String BUCKET = "KV_fastbus_log";

	/** What a server logs when it finds its copy of the log damaged, and drops it. */
	static final String LOG_RESET = "Resetting stream cluster state for '$G > " + LOG + "'";

	private static final String RECORD = "fastbus\0\1";

	static final Requests REQUESTS = new Requests(RECORD + "\0", RECORD + "\2", "MSG.GET." + LOG,
			List.of(RECORD + "\2", RECORD + "\3", "MSG.GET." + LOG, "INFO." + LOG, "PURGE", "$KV.fastbus_log.listener.",
					"$KV.fastbus_log.members", "$KV.fastbus_log.writer."),
			(random) -> Partway.fraction(random.nextDouble()));

	private static final int NOTICE = 1;

	private static final int FENCE = 2;

	private static final int KIND_AT = 9;

	private static final int BEFORE_AT = 10;

	private static final int HEAD_AT = 26;

	private static final int WRITER_AT = 122;

	private static final int LAST_TICKET_AT = 155;

	private static final int KEYS_AT = 195;

	private JetStreamInternals() {
	}

	/** Takes the condition off a write to a listener. */
	static void dropCondition(byte[] request, int payload) {
		String head = new String(request, 0, payload, StandardCharsets.ISO_8859_1);
		if (head.startsWith("HPUB $KV.fastbus_log.listener.")) {
			request[head.indexOf("Nats-Expected")] = 'X';
		}
	}

	/**
	 * A record on its way to the server.
	 *
	 * @param bytes its bytes, which can still be changed
	 */
	record Attempt(ByteBuffer bytes) {

		static @Nullable Attempt in(byte[] request, int payload) {
			boolean record = new String(request, payload, Math.min(RECORD.length(), request.length - payload),
					StandardCharsets.ISO_8859_1)
				.equals(RECORD);
			return record ? new Attempt(ByteBuffer.wrap(request, payload, request.length - payload).slice()) : null;
		}

		boolean isBatch() {
			return this.bytes.get(KIND_AT) <= NOTICE;
		}

		boolean isFence() {
			return this.bytes.get(KIND_AT) == FENCE;
		}

		Position before() {
			return positionAt(BEFORE_AT);
		}

		Position head() {
			return positionAt(HEAD_AT);
		}

		UUID writer() {
			return new UUID(this.bytes.getLong(WRITER_AT), this.bytes.getLong(WRITER_AT + Long.BYTES));
		}

		long lastTicket() {
			return this.bytes.getLong(LAST_TICKET_AT);
		}

		void forgetTicket() {
			this.bytes.putLong(LAST_TICKET_AT, 0);
		}

		Batch toBatch() {
			Set<String> channels = new HashSet<>();
			if (this.bytes.get(KIND_AT) == NOTICE) {
				ByteBuffer in = body();
				for (int left = length(in); left > 0; left--) {
					channels.add(text(in));
				}
			}
			return new Batch(before().sequence() + 1, head().batchId(),
					messages().stream().mapToLong(Attempt::idOf).toArray(), channels);
		}

		List<LogMessage> messages() {
			List<LogMessage> messages = new ArrayList<>();
			List<String> channels = new ArrayList<>();
			ByteBuffer in = body();
			for (int left = (this.bytes.get(KIND_AT) == NOTICE) ? 0 : length(in); left > 0; left--) {
				int channel = length(in);
				if (channel == channels.size()) {
					channels.add(text(in));
				}
				byte[] payload = array(in);
				Map<String, String> headers = new HashMap<>();
				for (int header = length(in); header > 0; header--) {
					headers.put(text(in), text(in));
				}
				messages.add(new LogMessage(channels.get(channel), payload, headers,
						(length(in) == 1) ? in.getLong() : LogMessage.NEVER));
			}
			return messages;
		}

		private static long idOf(LogMessage message) {
			if (message.channel().startsWith(".")) {
				return Ids.INTERNAL;
			}
			return (message.payload().length >= Long.BYTES) ? ByteBuffer.wrap(message.payload()).getLong()
					: Long.parseLong(Objects.requireNonNull(message.headers().get("id")));
		}

		private ByteBuffer body() {
			ByteBuffer in = this.bytes.duplicate().position(KEYS_AT);
			for (int keys = length(in); keys > 0; keys--) {
				length(in.position(in.position() + 2 * Long.BYTES));
				in.getLong();
			}
			return in;
		}

		private Position positionAt(int index) {
			return Position.of(this.bytes.getLong(index), this.bytes.getLong(index + Long.BYTES));
		}

		private static int length(ByteBuffer in) {
			byte first = in.get();
			return (first >= 0) ? first : (first & 0x7F) | (length(in) << 7);
		}

		private static byte[] array(ByteBuffer in) {
			byte[] bytes = new byte[length(in)];
			in.get(bytes);
			return bytes;
		}

		private static String text(ByteBuffer in) {
			return new String(array(in), StandardCharsets.UTF_8);
		}

	}

}
