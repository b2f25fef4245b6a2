package dev.fastbus.receive;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;

import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.UndecodablePayloadException;

/**
 * A message as receivers see it. It doesn't refer to its batch, so keeping one keeps only
 * its own payload.
 */
final class StoredMessage implements ReceivedMessage {

	private final LogMessage message;

	private final Position position;

	private final Instant timestamp;

	private final MessageFactory factory;

	StoredMessage(LogMessage message, Position position, Instant timestamp, MessageFactory factory) {
		this.message = message;
		this.position = position;
		this.timestamp = timestamp;
		this.factory = factory;
	}

	LogMessage stored() {
		return this.message;
	}

	@Override
	public String channel() {
		return this.message.channel();
	}

	@Override
	public long sequence() {
		return this.position.sequence();
	}

	@Override
	public Position position() {
		return this.position;
	}

	@Override
	public Instant timestamp() {
		return this.timestamp;
	}

	@Override
	public Map<String, String> headers() {
		return this.message.headers();
	}

	@Override
	public boolean isLocal() {
		return this.factory.origin().includes(this.message.origin());
	}

	@Override
	public byte[] bytes() {
		return this.message.payload().clone();
	}

	@Override
	public String text() {
		String text = new String(this.message.payload(), StandardCharsets.UTF_8);
		// The fast decoder marks malformed input with U+FFFD, which valid text may hold
		// too.
		if (text.indexOf('\uFFFD') >= 0) {
			try {
				StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(this.message.payload()));
			}
			catch (CharacterCodingException ex) {
				throw new UndecodablePayloadException("The payload of " + this + " is not UTF-8 text; read it as bytes",
						ex);
			}
		}
		return text;
	}

	@Override
	@SuppressWarnings("unchecked") // Class.cast would refuse the boxed value of a
									// primitive
	public <T> T as(Class<T> type) {
		Arguments.require(type, "type");
		if (type == byte[].class) {
			return (T) bytes();
		}
		return (T) ((type == String.class) ? text() : this.factory.codec().decode(this.message.payload(), type));
	}

	@Override
	public String toString() {
		return "message " + sequence() + " on '" + channel() + "'";
	}

}
