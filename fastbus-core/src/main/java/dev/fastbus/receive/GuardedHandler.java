package dev.fastbus.receive;

import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;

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
final class GuardedHandler implements CursorHandler {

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
	public boolean onMessages(List<ReceivedMessage> messages, Cursor cursor) {
		AtomicBoolean cutShort = new AtomicBoolean();
		BatchCalls.narrow(messages, (part) -> {
			cutShort.setPlain(cursor.isClosed() || cursor.isInterruptedByStop());
			return cutShort.getPlain() ? null : attempt(part, cursor);
		}, this::passOver);
		return !cutShort.getPlain();
	}

	private @Nullable Throwable attempt(List<ReceivedMessage> messages, Cursor cursor) {
		try {
			BatchCalls.call(this.name, this.handler, messages, this.decorator);
			return null;
		}
		catch (Throwable ex) {
			// A stop interrupts only once, so a further call could wait for ever.
			if (!cursor.isInterruptedByStop()) {
				Thread.interrupted();
			}
			return ex;
		}
	}

	private void passOver(ReceivedMessage message, Throwable cause) {
		failed(message, cause);
		if (UndecodablePayloadException.isBehind(cause)) {
			this.observer.gap(Gap.Reason.UNDECODABLE);
			onGap(new Gap(Gap.Reason.UNDECODABLE, OptionalLong.of(1), message.position()));
		}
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

	@Override
	public boolean isAwaited() {
		return !(this.handler instanceof UnawaitedHandler);
	}

	private void failed(Object entry, Throwable cause) {
		this.observer.failure();
		logger.error("{} failed on {}; delivery goes on", this.name, entry, cause);
	}

}
