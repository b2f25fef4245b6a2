package dev.fastbus.web.stomp;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.json.EventJson;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.store.LogReader;

import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.util.MimeTypeUtils;

/**
 * Hands the messages and gaps of each {@link Route} to this instance's simple broker.
 */
public final class StompBridge {

	private static final String EVENT_HEADER = "fastbus-event";

	private final SubscribedDestinations subscribed = new SubscribedDestinations();

	private final AtomicBoolean started = new AtomicBoolean();

	private final Subscriptions subscriptions;

	private final LogReader log;

	private final SimpleBrokerMessageHandler broker;

	private final List<Route> routes;

	public StompBridge(Subscriptions subscriptions, LogReader log, SimpleBrokerMessageHandler broker,
			List<Route> routes, ConfigurableApplicationContext context) {
		this.subscriptions = subscriptions;
		this.log = log;
		this.broker = broker;
		this.routes = routes;
		// Without it, the broker's thread pool reorders a session's messages.
		broker.setPreservePublishOrder(true);
		context.addApplicationListener(this.subscribed);
	}

	/**
	 * Subscribes once the log is usable. From then on the routes stop and start with all
	 * other subscriptions.
	 */
	public void start() {
		if (!this.started.getAndSet(true)) {
			this.log.ready().thenAccept(this::follow);
		}
	}

	private void follow(Position head) {
		for (Route route : this.routes) {
			this.subscriptions.follow("stomp " + route.pattern(), route.pattern(), head, new Forwarder(route));
		}
	}

	// Straight to the broker, because the channel in front of it may have a thread pool
	// too.
	private void send(String destination, String event, byte[] json) {
		SimpMessageHeaderAccessor headers = SimpMessageHeaderAccessor.create(SimpMessageType.MESSAGE);
		headers.setDestination(destination);
		headers.setContentType(MimeTypeUtils.APPLICATION_JSON);
		headers.setNativeHeader(EVENT_HEADER, event);
		this.broker.handleMessage(MessageBuilder.createMessage(json, headers.getMessageHeaders()));
	}

	private final class Forwarder implements BroadcastHandler {

		private final Route route;

		Forwarder(Route route) {
			this.route = route;
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			send(this.route.destinationOf(message.channel()), "message", EventJson.of(message));
		}

		@Override
		public void onGap(Gap gap) {
			byte[] json = EventJson.of(gap);
			for (String destination : this.route.gapDestinations(StompBridge.this.subscribed.all())) {
				send(destination, "gap", json);
			}
		}

	}

}
