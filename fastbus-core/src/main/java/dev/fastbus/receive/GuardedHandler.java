package dev.fastbus.receive;

import java.util.OptionalLong;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.support.UndecodablePayloadException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls an application's handler, and logs and counts what it throws. A message that it
 * could not decode is one that it missed, so it is told of a gap.
 */
final class GuardedHandler implements BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(GuardedHandler.class);

	private final String name;

	private final BroadcastHandler handler;

	private final @Nullable HandlerDecorator decorator;

	private final ReceiveObserver observer;

	GuardedHandler(String name, BroadcastHandler handler, @Nullable HandlerDecorator decorator,
			ReceiveObserver observer) {
		this.name = name;
		this.handler = handler;
		this.decorator = decorator;
		this.observer = observer;
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		try {
			if (this.decorator == null) {
				this.handler.onMessage(message);
			}
			else {
				this.decorator.around(this.name, message, () -> this.handler.onMessage(message));
			}
		}
		catch (Throwable ex) {
			failed(message, ex);
			if (UndecodablePayloadException.isBehind(ex)) {
				onGap(undecodable(message, this.observer));
			}
		}
	}

	/**
	 * Makes, and counts, the gap that stands in for a message.
	 * @param message the message that could not be decoded
	 * @param observer counts the gap
	 * @return the gap
	 */
	static Gap undecodable(ReceivedMessage message, ReceiveObserver observer) {
		observer.gap(Gap.Reason.UNDECODABLE);
		return new Gap(Gap.Reason.UNDECODABLE, OptionalLong.of(1), message.position());
	}

	@Override
	public void onGap(Gap gap) {
		try {
			this.handler.onGap(gap);
		}
		catch (Throwable ex) {
			failed(gap, ex);
		}
	}

	private void failed(Object entry, Throwable cause) {
		this.observer.failure();
		logger.error("{} failed on {}; delivery goes on", this.name, entry, cause);
	}

}
