package dev.fastbus.web.stomp;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

import org.springframework.context.ApplicationListener;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.web.socket.messaging.AbstractSubProtocolEvent;
import org.springframework.web.socket.messaging.SessionDisconnectEvent;
import org.springframework.web.socket.messaging.SessionSubscribeEvent;
import org.springframework.web.socket.messaging.SessionUnsubscribeEvent;

/**
 * What STOMP clients subscribe to. The broker cannot list that, and Spring's user
 * registry leaves out anonymous sessions.
 */
final class SubscribedDestinations implements ApplicationListener<AbstractSubProtocolEvent> {

	private final Map<String, Map<String, String>> bySession = new ConcurrentHashMap<>();

	List<String> all() {
		return this.bySession.values().stream().flatMap((byId) -> byId.values().stream()).toList();
	}

	@Override
	public void onApplicationEvent(AbstractSubProtocolEvent event) {
		MessageHeaders headers = event.getMessage().getHeaders();
		String session = SimpMessageHeaderAccessor.getSessionId(headers);
		String id = SimpMessageHeaderAccessor.getSubscriptionId(headers);
		String destination = SimpMessageHeaderAccessor.getDestination(headers);
		if (event instanceof SessionDisconnectEvent disconnect) {
			this.bySession.remove(disconnect.getSessionId());
		}
		else if (event instanceof SessionSubscribeEvent && session != null && id != null && destination != null) {
			// The broker too keeps the first subscription with an id.
			this.bySession.computeIfAbsent(session, (key) -> new ConcurrentHashMap<>()).putIfAbsent(id, destination);
		}
		else if (event instanceof SessionUnsubscribeEvent && session != null && id != null) {
			Map<String, String> byId = this.bySession.get(session);
			if (byId != null) {
				byId.remove(id);
			}
		}
	}

}
