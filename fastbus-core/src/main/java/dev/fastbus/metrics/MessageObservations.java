package dev.fastbus.metrics;

import java.util.LinkedHashMap;
import java.util.Map;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.receive.HandlerDecorator;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;

/**
 * Carries a trace from a sender to each handler, in the message's headers.
 * Low-cardinality keys become meter tags, so channels and subscriptions are never among
 * them.
 */
public final class MessageObservations implements SendTracer, HandlerDecorator {

	private static final String CHANNEL = "messaging.destination.name";

	private final ObservationRegistry registry;

	private final String bus;

	public MessageObservations(ObservationRegistry registry, String bus) {
		this.registry = registry;
		this.bus = bus;
	}

	public MessageObservations of(String bus) {
		return new MessageObservations(this.registry, bus);
	}

	@Override
	public Map<String, String> trace(String channel, int messages) {
		Map<String, String> headers = new LinkedHashMap<>();
		SenderContext<Map<String, String>> context = new SenderContext<>(
				(carrier, name, value) -> headers.put(name, value));
		context.setCarrier(headers);
		observation("send", context).highCardinalityKeyValue(CHANNEL, channel)
			.highCardinalityKeyValue("messaging.batch.message_count", Integer.toString(messages))
			.start()
			.stop();
		return headers;
	}

	@Override
	public void around(String subscription, ReceivedMessage message, Runnable call) {
		ReceiverContext<ReceivedMessage> context = new ReceiverContext<>(
				(carrier, name) -> carrier.headers().get(name));
		context.setCarrier(message);
		observation("process", context).highCardinalityKeyValue(CHANNEL, message.channel())
			.highCardinalityKeyValue("messaging.destination.subscription.name", subscription)
			.highCardinalityKeyValue("messaging.message.id", Long.toString(message.sequence()))
			.observe(call);
	}

	private Observation observation(String operation, Observation.Context context) {
		return Observation.createNotStarted("fastbus." + operation, () -> context, this.registry)
			.contextualName("fastbus " + operation)
			.lowCardinalityKeyValue("bus", this.bus)
			.lowCardinalityKeyValue("messaging.system", "fastbus")
			.lowCardinalityKeyValue("messaging.operation.type", operation);
	}

}
