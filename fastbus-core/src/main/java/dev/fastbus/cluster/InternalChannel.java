package dev.fastbus.cluster;

import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletionStage;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Subscription;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogReader;

/**
 * A channel on which the instances of one application talk to each other. No listener,
 * stream or history call sees its messages.
 */
public final class InternalChannel {

	private final String purpose;

	private final ChannelPattern pattern;

	private final InternalOutbox outbox;

	private final Subscriptions subscriptions;

	private final LogReader log;

	/**
	 * Creates a channel.
	 * @param purpose what it is for, as one segment of a channel's name
	 * @param application the application's name, which may be any text
	 * @param outbox sends its messages
	 * @param subscriptions delivers them
	 * @param log holds them
	 */
	public InternalChannel(String purpose, String application, InternalOutbox outbox, Subscriptions subscriptions,
			LogReader log) {
		this.purpose = purpose;
		UUID scope = UUID.nameUUIDFromBytes(application.getBytes(StandardCharsets.UTF_8));
		this.pattern = ChannelPattern
			.internal(purpose + "." + HexFormat.of().toHexDigits(scope.getMostSignificantBits()));
		this.outbox = outbox;
		this.subscriptions = subscriptions;
		this.log = log;
	}

	public String name() {
		return this.pattern.toString();
	}

	public LogMessage message(byte[] payload) {
		return new LogMessage(name(), payload, Map.of(), LogMessage.NEVER);
	}

	/**
	 * Queues a message, whether or not the thread is in a transaction. It neither waits
	 * nor throws: if the message is lost, the channel's followers get a gap.
	 * @param payload the payload, which nobody may change afterwards
	 */
	public void send(byte[] payload) {
		this.outbox.send(message(payload), (outcome) -> {
		});
	}

	/**
	 * Subscribes to all that was sent since the bus was opened, this instance's own
	 * messages included.
	 * @param handler the handler
	 * @return the subscription, which has to wait while the store starts in the
	 * background
	 */
	public CompletionStage<Subscription> follow(BroadcastHandler handler) {
		return this.log.ready()
			.thenApply((head) -> this.subscriptions.follow(this.purpose, this.pattern, head, new WithGaps(handler)));
	}

	private record WithGaps(BroadcastHandler handler) implements BroadcastHandler {

		@Override
		public void onMessage(ReceivedMessage message) {
			if (message.headers().containsKey(InternalOutbox.GAP_HEADER)) {
				onGap(new Gap(Gap.Reason.DISCARDED_BY_SENDER, OptionalLong.empty(), message.position()));
			}
			else {
				this.handler.onMessage(message);
			}
		}

		@Override
		public void onGap(Gap gap) {
			this.handler.onGap(gap);
		}

	}

}
