package dev.fastbus.web.stomp;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.cluster.InternalChannel;
import dev.fastbus.event.ListenerScope;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.context.ApplicationEventPublisher;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.simp.broker.DefaultSubscriptionRegistry;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.messaging.simp.user.UserDestinationMessageHandler;
import org.springframework.messaging.simp.user.UserDestinationResult;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.util.AntPathMatcher;
import org.springframework.util.PathMatcher;

/**
 * Passes what the application sends to its simple broker on to the brokers of its other
 * instances. A message to a user travels unresolved, since each instance knows only its
 * own sessions.
 */
public final class SharedDestinations implements ChannelInterceptor, BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(SharedDestinations.class);

	private final AtomicBoolean started = new AtomicBoolean();

	private final List<String> patterns;

	private final InternalChannel instances;

	private final SimpleBrokerMessageHandler broker;

	private final UserDestinationMessageHandler users;

	private final String userPrefix;

	private final PathMatcher matcher;

	private final ApplicationEventPublisher events;

	/**
	 * Creates an interceptor for the channel in front of the broker.
	 * @param patterns the destinations to share
	 * @param instances reaches the other instances
	 * @param broker this instance's broker
	 * @param users resolves user destinations
	 * @param userPrefix what those begin with, up to the user's name
	 * @param events publishes gaps
	 */
	public SharedDestinations(List<String> patterns, InternalChannel instances, SimpleBrokerMessageHandler broker,
			UserDestinationMessageHandler users, String userPrefix, ApplicationEventPublisher events) {
		this.patterns = patterns;
		this.instances = instances;
		this.broker = broker;
		this.users = users;
		this.userPrefix = userPrefix;
		this.events = events;
		this.matcher = (broker.getSubscriptionRegistry() instanceof DefaultSubscriptionRegistry registry)
				? registry.getPathMatcher() : new AntPathMatcher();
	}

	/**
	 * Subscribes once the log is usable. From then on it stops and starts with all other
	 * subscriptions.
	 */
	public void start() {
		if (!this.started.getAndSet(true)) {
			this.instances.follow(this);
		}
	}

	// After the send, so that the application's interceptors have had their say.
	@Override
	public void postSend(Message<?> message, MessageChannel channel, boolean sent) {
		if (sent && message.getPayload() instanceof byte[] payload && !ListenerScope.isActive() && isShared(message)) {
			this.instances.send(SharedFrames.encode(SimpMessageHeaderAccessor.wrap(message), payload));
		}
	}

	private boolean isShared(Message<?> message) {
		MessageHeaders headers = message.getHeaders();
		String destination = SimpMessageHeaderAccessor.getDestination(headers);
		// A message to a user comes by again for each session, as a resolved copy.
		if (destination == null || SimpMessageHeaderAccessor.getMessageType(headers) != SimpMessageType.MESSAGE
				|| SimpMessageHeaderAccessor.getFirstNativeHeader(SimpMessageHeaderAccessor.ORIGINAL_DESTINATION,
						headers) != null) {
			return false;
		}
		UserDestinationResult user = resolve(message);
		if (user == null) {
			return matches(destination);
		}
		// An anonymous session resolves on any instance, so it may be another's.
		if (user.getUser() != null && hasItsSession(user, message)) {
			return false;
		}
		String asSent = destination.substring(destination.indexOf('/', this.userPrefix.length()) + 1);
		return Stream.of(destination, user.getSubscribeDestination(), "/" + asSent, asSent).anyMatch(this::matches);
	}

	private boolean matches(String destination) {
		return this.patterns.stream().anyMatch((pattern) -> this.matcher.match(pattern, destination));
	}

	// Past the channel, whose interceptors have seen it on the sender, and whose thread
	// pool would reorder it.
	@Override
	public void onMessage(ReceivedMessage received) {
		if (received.isLocal()) {
			return;
		}
		Message<byte[]> message = SharedFrames.decode(received.bytes());
		UserDestinationResult user = resolve(message);
		if (user == null) {
			this.broker.handleMessage(message);
		}
		// Spring gives all of a user's sessions what is meant for one that it doesn't
		// know.
		else if (sessionOf(message) == null || hasItsSession(user, message)) {
			this.users.handleMessage(message);
		}
	}

	// The frames have the application's own format, so only it can tell its clients.
	@Override
	public void onGap(Gap gap) {
		logger.warn("This instance's STOMP sessions may have missed messages that other instances sent to {}: {}. "
				+ "To tell them, add an @EventListener that takes a Gap.", this.patterns, gap);
		this.events.publishEvent(gap);
	}

	private @Nullable UserDestinationResult resolve(Message<?> message) {
		return this.users.getUserDestinationResolver().resolveDestination(message);
	}

	private static boolean hasItsSession(UserDestinationResult user, Message<?> message) {
		String session = sessionOf(message);
		return session != null && user.getSessionIds().contains(session);
	}

	private static @Nullable String sessionOf(Message<?> message) {
		return SimpMessageHeaderAccessor.getSessionId(message.getHeaders());
	}

}
