package dev.fastbus.event;

import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.DefaultBus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.context.ApplicationContext;
import org.springframework.context.PayloadApplicationEvent;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Publishes the events of other instances, and gaps. One subscription serves all types,
 * which keeps them in order, and it has passed an event when the listeners have returned.
 */
public final class EventReceiver implements BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(EventReceiver.class);

	private final AtomicBoolean started = new AtomicBoolean();

	private final EventTypes types;

	private final DefaultBus bus;

	private final ApplicationContext context;

	private final EventTransactions transactions;

	/**
	 * Creates a receiver, once it has checked that it can read every type.
	 * @param types the types
	 * @param mapper the bus's mapper
	 * @param bus the bus
	 * @param context where to publish
	 */
	public EventReceiver(EventTypes types, JsonMapper mapper, DefaultBus bus, ApplicationContext context) {
		types.checkWith(mapper);
		this.types = types;
		this.bus = bus;
		this.context = context;
		this.transactions = new EventTransactions(context.getBeanProvider(PlatformTransactionManager.class));
	}

	/**
	 * Subscribes once the log is usable. From then on it stops and starts with all other
	 * subscriptions.
	 */
	public void start() {
		if (!this.started.getAndSet(true)) {
			this.bus.store()
				.log()
				.ready()
				.thenAccept((head) -> this.bus.subscriptions().follow("events", this.types.pattern(), head, this));
		}
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		Class<?> type = this.types.on(message.channel());
		if (type != null && !(message.isLocal() && message.headers().containsKey(EventSender.PUBLISHED_HEADER))) {
			publish(message.as(type));
		}
	}

	@Override
	public void onGap(Gap gap) {
		logger.warn("This instance may have missed events: {}. To react, add an @EventListener that takes a Gap.", gap);
		publish(gap);
	}

	private void publish(Object payload) {
		this.transactions.run(() -> this.context.publishEvent(new PayloadApplicationEvent<>(this, payload)));
	}

}
