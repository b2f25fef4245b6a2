package dev.fastbus.event;

import dev.fastbus.BroadcastEvent;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.support.PayloadCodec;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.Ordered;
import org.springframework.transaction.reactive.TransactionContext;
import org.springframework.util.function.SingletonSupplier;

/**
 * Broadcasts the {@link BroadcastEvent}s that are published here. It is their first
 * listener, so none has run if the broadcast is rejected.
 */
public final class EventSender implements ApplicationListener<ApplicationEvent>, Ordered {

	/** Marks a message whose sender's listeners have had it already. */
	static final String PUBLISHED_HEADER = "fastbus-published";

	private final SingletonSupplier<EventTypes> types;

	private final SingletonSupplier<Buses> buses;

	// Looked up late, because making a bus can publish an event.
	public EventSender(ObjectProvider<EventTypes> types, ObjectProvider<Buses> buses) {
		this.types = SingletonSupplier.of(types::getIfAvailable);
		this.buses = SingletonSupplier.of(buses::getObject);
	}

	@Override
	public void onApplicationEvent(ApplicationEvent event) {
		Object payload = EventTypes.payloadOf(event);
		Class<?> type = EventTypes.markedTypeOf(payload);
		if (type == null || event.getSource() instanceof EventReceiver || ListenerScope.isActive()) {
			return;
		}
		String channel = EventTypes.channelOf(type);
		EventTypes known = this.types.get();
		if (known == null || !type.equals(known.on(channel))) {
			throw EventTypes.invalid(type, "is outside the auto-configuration packages, so no instance would "
					+ "receive it. Move it, or add its package with @AutoConfigurationPackage");
		}
		if (event.getSource() instanceof TransactionContext) {
			throw EventTypes.invalid(type,
					"was published in a reactive transaction, whose commit cannot be awaited. Publish it afterwards");
		}
		DefaultBus bus = this.buses.obtain().defaultBus();
		if (!type.equals(payload.getClass())) {
			requireSubtypeKept(payload, type, bus.codec());
		}
		bus.broadcaster().broadcast(OutgoingMessage.of(channel, payload).withHeader(PUBLISHED_HEADER, "true"));
	}

	// Start-up cannot know every subtype.
	private static void requireSubtypeKept(Object payload, Class<?> type, PayloadCodec codec) {
		if (!payload.getClass().isInstance(codec.decode(codec.encode(payload), type))) {
			throw EventTypes.invalid(type, "has the subtype " + payload.getClass().getName()
					+ ", which would not arrive as that. Give it a @BroadcastEvent of its own, or add @JsonTypeInfo");
		}
	}

	// A broadcast must be on the thread of the publisher's transaction.
	@Override
	public boolean supportsAsyncExecution() {
		return false;
	}

	@Override
	public int getOrder() {
		return HIGHEST_PRECEDENCE;
	}

}
