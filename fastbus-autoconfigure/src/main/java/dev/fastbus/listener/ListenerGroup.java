package dev.fastbus.listener;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

import dev.fastbus.BatchHandler;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableOptions;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Subscription;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The methods of a bean that share a subscription.
 *
 * @param bus the subscription's bus
 * @param pattern the subscription's pattern, which covers those of the methods
 * @param durable its name if it is durable
 * @param messageMethods the methods that take messages
 * @param gapMethod the method that takes gaps, if any
 */
record ListenerGroup(DefaultBus bus, ChannelPattern pattern, @Nullable String durable,
		List<ListenerMethod> messageMethods, @Nullable ListenerMethod gapMethod) implements BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(ListenerGroup.class);

	ListenerGroup {
		if (durable != null) {
			ListenerMethod main = messageMethods.get(0);
			main.requireFitToBeDurable(main.options().isTransactional());
			if (gapMethod != null) {
				gapMethod.requireFitToBeDurable(main.options().isTransactional());
				if ((!gapMethod.options().equals(DurableOptions.defaults())
						&& !gapMethod.options().equals(main.options()))
						|| (gapMethod.startsAtEarliest() && !main.startsAtEarliest())) {
					throw gapMethod.invalid(
							"Its partitions, transactional and start must be left out, or be those of " + main.name());
				}
			}
		}
	}

	String name() {
		if (this.messageMethods.isEmpty() && this.gapMethod != null) {
			return this.gapMethod.name();
		}
		return this.messageMethods.stream().map(ListenerMethod::name).collect(Collectors.joining("+"));
	}

	Subscription subscribe(Position after) {
		if (this.durable != null) {
			ListenerMethod method = this.messageMethods.get(0);
			return this.bus.durableSubscriptions()
				.follow(this.durable, this.pattern, after, method.startsAtEarliest(), method.options(),
						new OneMethod(this, method));
		}
		if (this.messageMethods.stream().noneMatch(ListenerMethod::takesBatches)) {
			ChannelPattern messages = ChannelPattern
				.anyOf(this.messageMethods.stream().map(ListenerMethod::pattern).toList());
			return this.bus.subscriptions().follow(name(), this.pattern, messages, after, this);
		}
		return this.bus.subscriptions()
			.follow(name(), this.pattern, after,
					this.messageMethods.stream()
						.map((method) -> Map.<ChannelPattern, BroadcastHandler>entry(method.pattern(),
								new OneMethod(this, method)))
						.toList());
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		RuntimeException failure = null;
		for (ListenerMethod method : this.messageMethods) {
			try {
				if (wants(method, message)) {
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

	private boolean wants(ListenerMethod method, ReceivedMessage message) {
		return method.pattern().toString().equals(this.pattern.toString())
				|| method.pattern().matches(message.channel());
	}

	@Override
	public void onGap(Gap gap) {
		if (this.gapMethod != null) {
			this.gapMethod.call(gap);
		}
		else {
			logger.warn("{} missed messages on '{}': {}. To react, give its bean a method that takes a Gap "
					+ "and has the same @BroadcastListener.", name(), this.pattern, gap);
		}
	}

	/**
	 * One of a group's methods on its own, so that retrying it repeats no other.
	 */
	private record OneMethod(ListenerGroup group, ListenerMethod method) implements BatchHandler {

		@Override
		public int batchSize() {
			return this.method.batchSize();
		}

		@Override
		public void onMessages(List<ReceivedMessage> messages) {
			List<ReceivedMessage> wanted = messages.stream()
				.filter((message) -> this.group.wants(this.method, message))
				.toList();
			if (!wanted.isEmpty()) {
				this.method.call(wanted);
			}
		}

		@Override
		public void onGap(Gap gap) {
			this.group.onGap(gap);
		}

	}

}
