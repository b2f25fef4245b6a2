package dev.fastbus.jetstream;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;

import dev.fastbus.jetstream.Requests.Kind;
import dev.fastbus.jetstream.Requests.Request;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import io.nats.client.impl.Headers;
import org.jspecify.annotations.Nullable;

/**
 * One JetStream stream. Its sequence numbers are called <em>offsets</em> here, to tell
 * them from fastbus's.
 * <p>
 * A server that wrongly believes itself the leader answers reads from its own copy, so a
 * read may be out of date. Only a write that succeeds proves what it expected. Writes
 * that are refused must stay rare: servers as old as 2.9.10 miscount them when a former
 * leader returns, and then stall or lose messages.
 */
final class RemoteStream {

	private static final String LAST = "Nats-Expected-Last-Sequence";

	private static final String LAST_ON_SUBJECT = "Nats-Expected-Last-Subject-Sequence";

	private static final int NO_PEERS = 10005;

	private static final int NO_MESSAGE = 10037;

	private static final int NAME_IN_USE = 10058;

	private static final int NO_STREAM = 10059;

	private static final int WRONG_LAST = 10071;

	// Newer servers say this while another conditional write is under way.
	private static final int LAST_IS_CHANGING = 10164;

	// Limits of the account or the server, which are checked before a write is proposed.
	private static final Set<Integer> NO_ROOM = Set.of(10002, 10023);

	private static final Set<Integer> NOT_ENABLED = Set.of(10039, 10076);

	private static final byte[] DATA_FIELD = "\"data\":\"".getBytes(StandardCharsets.US_ASCII);

	// For headers and their protocol.
	private static final int MESSAGE_OVERHEAD = 512;

	private final Requests requests;

	private final String name;

	private volatile long maxMessageSize = Long.MAX_VALUE;

	private volatile boolean lastWriteUnanswered;

	private volatile long lastStored;

	private volatile Refusals refusals = Refusals.NONE;

	RemoteStream(Requests requests, String name) {
		this.requests = requests;
		this.name = name;
	}

	String name() {
		return this.name;
	}

	/** Returns the most bytes that one message can hold. */
	long capacity() {
		return Math.min(this.requests.maxPayload(), this.maxMessageSize) - MESSAGE_OVERHEAD;
	}

	/** Returns its {@code config} and {@code state}, or nothing if it doesn't exist. */
	@Nullable Reply find(Deadline deadline) {
		Reply reply = Reply.parse(api(Kind.READ, "INFO", "", deadline).await());
		if (reply.errorCode() == NO_STREAM) {
			return null;
		}
		long limit = checked(reply).object("config").number("max_msg_size");
		this.maxMessageSize = (limit > 0) ? limit : Long.MAX_VALUE;
		return reply;
	}

	Reply info(Deadline deadline) {
		return call(Kind.READ, "INFO", "", deadline);
	}

	Reply state(Deadline deadline) {
		return info(deadline).object("state");
	}

	/** Lists the subjects that have a message, of which the server gives 100,000. */
	Set<String> subjects(String filter, Deadline deadline) {
		return call(Kind.READ, "INFO", "{\"subjects_filter\":\"" + filter + "\"}", deadline).object("state")
			.object("subjects")
			.names();
	}

	void create(String config, Deadline deadline) {
		// Repeating it does no harm.
		Reply reply = Reply.parse(api(Kind.READ, "CREATE", config, deadline).await());
		if (reply.has("error") && reply.errorCode() != NAME_IN_USE) {
			// A cluster that has just started may not have all its peers yet.
			boolean passing = reply.errorCode() == NO_PEERS
					|| (reply.object("error").number("code") == 503 && !NOT_ENABLED.contains(reply.errorCode()));
			throw new LogException(passing ? LogException.Kind.TRANSIENT : LogException.Kind.PERMANENT,
					"JetStream cannot create the stream " + this.name + ": " + reply.error(), null);
		}
	}

	private Reply awaitWrite(Request request) {
		try {
			Reply reply = Reply.parse(request.await());
			this.lastWriteUnanswered = false;
			return reply;
		}
		catch (LogException ex) {
			if (ex.kind() == LogException.Kind.UNANSWERED) {
				this.lastWriteUnanswered = true;
			}
			throw ex;
		}
	}

	boolean isLastWriteUnanswered() {
		return this.lastWriteUnanswered;
	}

	/** Returns the offset of a write of this client's that was lately stored, or 0. */
	long lastStored() {
		return this.lastStored;
	}

	/** Counts the latest writes that all expected this last offset and were refused. */
	int refusalsAfter(long last) {
		return this.refusals.countAfter(last);
	}

	void stepDown(Deadline deadline) {
		this.refusals = Refusals.NONE;
		call(Kind.WRITE, "LEADER.STEPDOWN", "", deadline);
	}

	/** Removes the messages up to an offset, on all subjects or on those of a filter. */
	void purge(@Nullable String filter, long through, Deadline deadline) {
		// The server takes a bound of 1 for none.
		if (through > 0) {
			call(Kind.WRITE, "PURGE",
					"{" + ((filter != null) ? "\"filter\":\"" + filter + "\"," : "") + "\"seq\":" + (through + 1) + "}",
					deadline);
		}
	}

	/** Asks for a message, and lets the caller ask for more before it waits. */
	Supplier<@Nullable Stored> fetch(long offset, Deadline deadline) {
		return get("{\"seq\":" + offset + "}", deadline);
	}

	/** Returns a subject's last message as the server that answers knows it. */
	@Nullable Stored fetchLast(String subject, Deadline deadline) {
		return get("{\"last_by_subj\":\"" + subject + "\"}", deadline).get();
	}

	@Nullable Stored fetchNext(String filter, long from, Deadline deadline) {
		return get("{\"seq\":" + from + ",\"next_by_subj\":\"" + filter + "\"}", deadline).get();
	}

	/**
	 * Returns the last offset that was given out, as the server that answers knows it.
	 */
	long last(Deadline deadline) {
		return state(deadline).number("last_seq");
	}

	/**
	 * Stores a message on conditions. Every write has one, so a server that applies its
	 * journal again after a restart stores nothing twice.
	 * @param last the stream's last offset, or -1 for any
	 * @param lastOnSubject the subject's, or -1 for any
	 * @return its offset, or 0 if a condition did not hold
	 */
	long append(String subject, long last, long lastOnSubject, byte[] bytes, Deadline deadline) {
		if (bytes.length > capacity()) {
			throw new LogException(LogException.Kind.CONTENT, String.format(Locale.ROOT,
					"%,d bytes do not fit a message of the stream %s, which holds %,d; raise the server's max_payload",
					bytes.length, this.name, capacity()), null);
		}
		Headers headers = new Headers();
		if (last >= 0) {
			headers.put(LAST, Long.toString(last));
		}
		if (lastOnSubject >= 0) {
			headers.put(LAST_ON_SUBJECT, Long.toString(lastOnSubject));
		}
		Request request = this.requests.send(Kind.WRITE, subject, headers, bytes, deadline);
		Reply reply = awaitWrite(request);
		int code = reply.errorCode();
		if (code == WRONG_LAST || code == LAST_IS_CHANGING || (!reply.has("error") && reply.number("seq") > 0)) {
			request.answeredByQuorum();
			if (reply.has("error")) {
				this.refusals = new Refusals(last, refusalsAfter(last) + 1);
				return 0;
			}
			long offset = reply.number("seq");
			this.refusals = Refusals.NONE;
			this.lastStored = offset;
			return offset;
		}
		boolean unsure = !NO_ROOM.contains(code);
		throw this.requests.noted(new LogException(unsure ? LogException.Kind.UNANSWERED : LogException.Kind.TRANSIENT,
				"the stream " + this.name + " takes no writes: " + reply.error(), null));
	}

	private Supplier<@Nullable Stored> get(String query, Deadline deadline) {
		Request request = api(Kind.READ, "MSG.GET", query, deadline);
		return () -> toStored(request.await());
	}

	// The data is cut out before parsing, which would take many times as long as
	// decoding.
	private @Nullable Stored toStored(byte[] json) {
		int start = startOfData(json);
		int end = start;
		while (end < json.length && json[end] != '"') {
			end++;
		}
		Reply reply = Reply.parse(ByteBuffer.allocate(json.length - (end - start))
			.put(json, 0, start)
			.put(json, end, json.length - end)
			.array());
		if (reply.errorCode() == NO_MESSAGE) {
			return null;
		}
		Reply message = checked(reply).object("message");
		return new Stored(message.number("seq"), message.text("subject"), message.text("time"),
				Base64.getDecoder().decode(Arrays.copyOfRange(json, start, end)));
	}

	private static int startOfData(byte[] json) {
		for (int end = DATA_FIELD.length; end < json.length; end++) {
			if (Arrays.equals(json, end - DATA_FIELD.length, end, DATA_FIELD, 0, DATA_FIELD.length)) {
				return end;
			}
		}
		return json.length;
	}

	private Reply call(Kind kind, String operation, String json, Deadline deadline) {
		return checked(Reply.parse(api(kind, operation, json, deadline).await()));
	}

	private Request api(Kind kind, String operation, String json, Deadline deadline) {
		return this.requests.send(kind, "$JS.API.STREAM." + operation + "." + this.name, null,
				json.getBytes(StandardCharsets.UTF_8), deadline);
	}

	private Reply checked(Reply reply) {
		if (reply.has("error")) {
			throw new LogException(
					NOT_ENABLED.contains(reply.errorCode()) ? LogException.Kind.PERMANENT : LogException.Kind.TRANSIENT,
					"the stream " + this.name + " is not available: " + reply.error(), null);
		}
		return reply;
	}

	private record Refusals(long last, int count) {

		static final Refusals NONE = new Refusals(-1, 0);

		int countAfter(long offset) {
			return (offset == this.last) ? this.count : 0;
		}

	}

	/**
	 * A message of the stream.
	 *
	 * @param offset its number
	 * @param subject its subject
	 * @param time when the server stored it, as text
	 * @param bytes its data
	 */
	@SuppressWarnings("ArrayRecordComponent")
	record Stored(long offset, String subject, String time, byte[] bytes) {
	}

}
