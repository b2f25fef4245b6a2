package dev.fastbus.postgres;

import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ByteStreamWriter;

/**
 * Messages as the content columns of a row of {@code batch}. Every accessor's result can
 * be given to {@code setObject}.
 */
final class EncodedBatch {

	// PostgreSQL drops a connection that sends it a message of 1 GiB.
	private static final long MAX_BYTES = 1_000_000_000;

	// Its elements of the four arrays, as the driver sends them.
	private static final int BYTES_PER_MESSAGE = 32;

	// The lifetime of an internal message. To 0.1.0 it has expired, whatever any clock
	// says.
	private static final long HIDDEN = -(1L << 60);

	private final List<LogMessage> messages;

	private final StringBuilder channels = new StringBuilder("\n");

	private final int[] channelIndexes;

	private final int[] ends;

	private @Nullable String @Nullable [] headers;

	private boolean expiring;

	EncodedBatch(List<LogMessage> messages) {
		this.messages = messages;
		this.channelIndexes = new int[messages.size()];
		this.ends = new int[messages.size()];
		Map<String, Integer> indexes = new HashMap<>();
		String channel = null;
		int channelIndex = 0;
		long end = 0;
		long headerBytes = 0;
		int i = 0;
		for (LogMessage message : messages) {
			if (!message.channel().equals(channel)) {
				channel = message.channel();
				channelIndex = indexOf(channel, indexes);
				this.expiring |= ChannelPattern.isInternal(channel);
			}
			end += message.payload().length;
			this.channelIndexes[i] = channelIndex;
			this.ends[i] = (int) end;
			if (!message.headers().isEmpty()) {
				if (this.headers == null) {
					this.headers = new String[messages.size()];
				}
				String json = HeaderJson.write(message.headers());
				this.headers[i] = json;
				headerBytes += Text.utf8Length(json);
			}
			this.expiring |= message.expiresAt() != LogMessage.NEVER;
			i++;
		}
		long bytes = end + headerBytes + Text.utf8Length(channels()) + (long) BYTES_PER_MESSAGE * messages.size();
		if (bytes > MAX_BYTES) {
			throw new LogException(LogException.Kind.CONTENT,
					"the messages have " + bytes + " bytes, and one batch holds at most " + MAX_BYTES, null);
		}
	}

	String channels() {
		return this.channels.toString();
	}

	int[] channelIndexes() {
		return this.channelIndexes;
	}

	int[] ends() {
		return this.ends;
	}

	@Nullable String @Nullable [] headers() {
		return this.headers;
	}

	/** Returns the milliseconds that each message has left to live, from now. */
	@Nullable Long @Nullable [] lifetimes() {
		if (!this.expiring) {
			return null;
		}
		long now = System.currentTimeMillis();
		@Nullable Long[] lifetimes = new Long[this.ends.length];
		int i = 0;
		for (LogMessage message : this.messages) {
			if (ChannelPattern.isInternal(message.channel())) {
				lifetimes[i] = HIDDEN;
			}
			else if (message.expiresAt() != LogMessage.NEVER) {
				lifetimes[i] = Math.max(0, message.expiresAt()) - now;
			}
			i++;
		}
		return lifetimes;
	}

	/** Tells whether there are neither headers nor lifetimes. */
	boolean isPlain() {
		return this.headers == null && !this.expiring;
	}

	int bodyLength() {
		return (this.ends.length > 0) ? this.ends[this.ends.length - 1] : 0;
	}

	/**
	 * Returns all payloads as one value, which is never assembled in memory.
	 * @param buffer gathers small payloads into writes too large for the driver to copy
	 */
	ByteStreamWriter body(byte[] buffer) {
		return new ByteStreamWriter() {

			@Override
			public int getLength() {
				return bodyLength();
			}

			@Override
			public void writeTo(ByteStreamTarget target) throws IOException {
				writePayloads(target.getOutputStream(), buffer);
			}

		};
	}

	private void writePayloads(OutputStream out, byte[] buffer) throws IOException {
		int filled = 0;
		for (LogMessage message : this.messages) {
			byte[] payload = message.payload();
			if (payload.length > buffer.length - filled) {
				out.write(buffer, 0, filled);
				filled = 0;
			}
			if (payload.length > buffer.length) {
				out.write(payload);
			}
			else {
				System.arraycopy(payload, 0, buffer, filled, payload.length);
				filled += payload.length;
			}
		}
		out.write(buffer, 0, filled);
	}

	private int indexOf(String channel, Map<String, Integer> indexes) {
		Integer index = indexes.get(channel);
		if (index == null) {
			index = indexes.size() + 1;
			indexes.put(channel, index);
			this.channels.append(channel).append('\n');
		}
		return index;
	}

}
