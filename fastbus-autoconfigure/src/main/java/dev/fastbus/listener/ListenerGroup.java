package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.log.ChannelPattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The methods of a bean that share a subscription: a gap method with the message methods
 * that it covers, or else one message method. A gap belongs to one position in the log, so
 * only a shared subscription can put it before the next message.
 */
final class ListenerGroup implements BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(ListenerGroup.class);

	private final ChannelPattern pattern;

	private final @Nullable ListenerMethod gapMethod;

	private final List<ListenerMethod> messageMethods = new ArrayList<>();

	private ListenerGroup(ChannelPattern pattern, @Nullable ListenerMethod gapMethod) {
		this.pattern = pattern;
		this.gapMethod = gapMethod;
	}

	static ListenerGroup of(ListenerMethod messageMethod, @Nullable ListenerMethod gapMethod) {
		ListenerGroup group = new ListenerGroup(messageMethod.pattern(), gapMethod);
		group.messageMethods.add(messageMethod);
		return group;
	}

	static List<ListenerGroup> of(List<ListenerMethod> methods) {
		List<ListenerGroup> groups = new ArrayList<>();
		for (ListenerMethod gapMethod : methods.stream().filter(ListenerMethod::takesGap).toList()) {
			ListenerGroup group = new ListenerGroup(gapMethod.pattern(), gapMethod);
			if (!gapMethod.equals(gapMethodFor(gapMethod.pattern(), methods))) {
				throw new FastbusException("Invalid @BroadcastListener method " + gapMethod.name()
						+ ": its bean has another gap method for '" + gapMethod.pattern() + "'");
			}
			methods.stream()
				.filter((method) -> !method.takesGap() && gapMethod.equals(gapMethodFor(method.pattern(), methods)))
				.forEach(group.messageMethods::add);
			groups.add(group);
		}
		methods.stream()
			.filter((method) -> gapMethodFor(method.pattern(), methods) == null)
			.forEach((method) -> groups.add(of(method, null)));
		return groups;
	}

	/**
	 * Finds the narrowest gap method that covers a pattern.
	 * @param pattern the pattern
	 * @param methods the methods of a bean
	 * @return the method, or {@code null}
	 */
	static @Nullable ListenerMethod gapMethodFor(ChannelPattern pattern, List<ListenerMethod> methods) {
		return methods.stream()
			.filter((method) -> method.takesGap() && covers(method.pattern(), pattern))
			.reduce((a, b) -> covers(b.pattern(), a.pattern()) ? a : b)
			.orElse(null);
	}

	static boolean covers(ChannelPattern wide, ChannelPattern narrow) {
		List<String> outer = wide.segments();
		List<String> inner = narrow.segments();
		if (wide.matchesRest() ? inner.size() < outer.size() : (narrow.matchesRest() || inner.size() != outer.size())) {
			return false;
		}
		for (int i = 0; i < outer.size(); i++) {
			if (!outer.get(i).equals("*") && !outer.get(i).equals(inner.get(i))) {
				return false;
			}
		}
		return true;
	}

	String name() {
		if (this.messageMethods.isEmpty() && this.gapMethod != null) {
			return this.gapMethod.name();
		}
		return this.messageMethods.stream().map(ListenerMethod::name).collect(Collectors.joining("+"));
	}

	ChannelPattern pattern() {
		return this.pattern;
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		RuntimeException failure = null;
		for (ListenerMethod method : this.messageMethods) {
			try {
				if (method.pattern().equals(this.pattern) || method.pattern().matches(message.channel())) {
					method.call(message);
				}
			}
			catch (RuntimeException ex) {
				// One method's failure must not keep the message from the others.
				if (failure == null) {
					failure = ex;
				}
				else if (!failure.equals(ex)) {
					failure.addSuppressed(ex);
				}
			}
		}
		if (failure != null) {
			throw failure;
		}
	}

	@Override
	public void onGap(Gap gap) {
		if (this.gapMethod != null) {
			this.gapMethod.call(gap);
		}
		else {
			logger.warn("{} missed messages on '{}': {}. To react, give its bean a @BroadcastListener method "
					+ "with that pattern that takes a Gap.", name(), this.pattern, gap);
		}
	}

}
