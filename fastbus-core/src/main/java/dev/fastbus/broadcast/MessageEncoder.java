package dev.fastbus.broadcast;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongSupplier;

import dev.fastbus.OutgoingMessage;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Unit.Conditions;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.PayloadCodec;
import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;

/**
 * Validates and encodes what callers send, on their own thread, so that bad input is
 * refused at the call and later changes to a payload have no effect. What is too large is
 * refused before it is copied, where its size is known.
 */
public final class MessageEncoder {

	private static final Limits UNLIMITED = new Limits(Integer.MAX_VALUE, Long.MAX_VALUE);

	private final PayloadCodec codec;

	private final long maxMessageSize;

	private final @Nullable SendTracer tracer;

	private final LongSupplier capacity;

	public MessageEncoder(PayloadCodec codec, long maxMessageSize) {
		this(codec, maxMessageSize, () -> Long.MAX_VALUE, null);
	}

	public MessageEncoder(PayloadCodec codec, long maxMessageSize, LongSupplier capacity, @Nullable SendTracer tracer) {
		this.capacity = capacity;
		this.codec = codec;
		this.maxMessageSize = maxMessageSize;
		this.tracer = tracer;
	}

	public Unit encode(@Nullable String channel, @Nullable Object payload) {
		String name = ChannelPattern.requireChannel(channel);
		if (payload == null) {
			throw new IllegalArgumentException("The payload must not be null");
		}
		if (payload instanceof byte[] given) {
			checkSize(name, given.length);
		}
		byte[] bytes = (payload instanceof byte[] given) ? given.clone() : encodeText(name, payload);
		LogMessage message = checkSize(new LogMessage(name, bytes, Map.of(), LogMessage.NEVER));
		return fitting(new Unit(traced(List.of(message)), !(payload instanceof byte[]), Conditions.NONE));
	}

	public Unit encode(@Nullable List<? extends @Nullable OutgoingMessage> messages) {
		return encode(messages, UNLIMITED);
	}

	/**
	 * Encodes a unit, but no further than to the message with which it passes the limits.
	 */
	Unit encode(@Nullable List<? extends @Nullable OutgoingMessage> messages, Limits limits) {
		if (messages == null || messages.isEmpty()) {
			throw new IllegalArgumentException("There must be at least one message to broadcast");
		}
		List<LogMessage> encoded = new ArrayList<>(Math.min(messages.size(), limits.messages()));
		long size = 0;
		List<Expectation> expectations = new ArrayList<>(0);
		String key = null;
		boolean text = true;
		for (OutgoingMessage message : messages) {
			if (message == null) {
				throw new IllegalArgumentException("The message must not be null");
			}
			if (message.idempotencyKey().isPresent()) {
				key = checkKey(message.idempotencyKey().get(), encoded.size());
			}
			Object payload = message.payload();
			text &= !(payload instanceof byte[]);
			LogMessage next = encode(message,
					(payload instanceof byte[] copy) ? copy : encodeText(message.channel(), payload));
			size += next.size();
			Rejections.requireFit(messages.size(), size, limits);
			encoded.add(next);
			message.expectedSequence()
				.ifPresent((expected) -> expectations
					.add(new Expectation(expected.channelFor(message).map(ChannelPattern::requireChannel).orElse(null),
							expected.sequence())));
		}
		boolean plain = key == null && expectations.isEmpty();
		return fitting(new Unit(traced(encoded), text, plain ? Conditions.NONE : new Conditions(key, expectations)));
	}

	private Unit fitting(Unit unit) {
		return Rejections.requireCapacity(unit, this.capacity.getAsLong());
	}

	private LogMessage encode(OutgoingMessage message, byte[] payload) {
		message.headers().forEach(MessageEncoder::checkHeader);
		Duration timeToLive = message.timeToLive().orElse(null);
		long expiresAt = (timeToLive != null) ? System.currentTimeMillis() + timeToLive.toMillis() : LogMessage.NEVER;
		return checkSize(new LogMessage(ChannelPattern.requireChannel(message.channel()), payload, message.headers(),
				expiresAt));
	}

	private List<LogMessage> traced(List<LogMessage> messages) {
		if (this.tracer == null) {
			return messages;
		}
		Map<String, String> trace = new LinkedHashMap<>(this.tracer.trace(messages.get(0).channel(), messages.size()));
		// Baggage can come from outside, and must not get a valid message refused.
		trace.entrySet().removeIf((header) -> !isStorable(header.getKey(), header.getValue()));
		Map<String, String> headers = Map.copyOf(trace);
		return messages.stream().map((message) -> withTrace(message, headers)).toList();
	}

	private static boolean isStorable(String name, String value) {
		try {
			checkHeader(name, value);
			return true;
		}
		catch (IllegalArgumentException ex) {
			return false;
		}
	}

	private static void checkHeader(String name, String value) {
		Text.requireName(name, "header name");
		Text.requireStorable(value, "header value");
	}

	// The message's own headers win, and one with no room for more goes without.
	private LogMessage withTrace(LogMessage message, Map<String, String> trace) {
		Map<String, String> headers = trace;
		if (!message.headers().isEmpty()) {
			Map<String, String> merged = new LinkedHashMap<>(message.headers());
			trace.forEach(merged::putIfAbsent);
			headers = Collections.unmodifiableMap(merged);
		}
		LogMessage traced = new LogMessage(message.channel(), message.payload(), headers, message.expiresAt());
		return (traced.size() <= this.maxMessageSize) ? traced : message;
	}

	private byte[] encodeText(String channel, Object payload) {
		if (payload instanceof String text) {
			checkSize(channel, text.length());
			return Text.requireWellFormed(text, "payload").getBytes(StandardCharsets.UTF_8);
		}
		if (payload instanceof OutgoingMessage) {
			throw new IllegalArgumentException(
					"The payload is an OutgoingMessage; pass it to broadcast(OutgoingMessage) instead");
		}
		return this.codec.encode(payload);
	}

	private static String checkKey(String key, int index) {
		if (index > 0) {
			throw new IllegalArgumentException("The message at index " + index + " has an idempotency key, but a unit "
					+ "is stored whole or not at all, so only its first message may have one");
		}
		return Text.requireName(key, "idempotency key");
	}

	private LogMessage checkSize(LogMessage message) {
		checkSize(message.channel(), message.size());
		return message;
	}

	private void checkSize(String channel, long leastSize) {
		if (leastSize > this.maxMessageSize) {
			throw new IllegalArgumentException(String.format(Locale.ROOT,
					"The message on '%s' has at least %,d bytes of payload and headers, and fastbus.max-message-size is %,d",
					channel, leastSize, this.maxMessageSize));
		}
	}

}
