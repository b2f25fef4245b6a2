package dev.fastbus.receive;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

import dev.fastbus.BatchHandler;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.ReceivedMessage;
import org.jspecify.annotations.Nullable;

/**
 * Hands batches to an application's handler, and finds the messages that make one fail.
 */
final class BatchCalls {

	private BatchCalls() {
	}

	/**
	 * Makes one call, in the trace of its first message.
	 * @param name the name of the subscription or listener
	 * @param handler the handler
	 * @param messages only one, unless it is a {@link BatchHandler}
	 * @param decorator runs around the call
	 */
	static void call(String name, BroadcastHandler handler, List<ReceivedMessage> messages,
			@Nullable HandlerDecorator decorator) {
		if (decorator != null) {
			decorator.around(name, messages.get(0), () -> call(name, handler, messages, null));
		}
		else if (handler instanceof BatchHandler batches) {
			batches.onMessages(messages);
		}
		else {
			handler.onMessage(messages.get(0));
		}
	}

	/**
	 * Tries the messages together, and after a failure each half, in order.
	 * @param messages the messages
	 * @param attempt makes a call, and returns what it threw, if anything
	 * @param failed gets each message that failed alone, before any later one is tried
	 */
	static void narrow(List<ReceivedMessage> messages, Function<List<ReceivedMessage>, @Nullable Throwable> attempt,
			BiConsumer<ReceivedMessage, Throwable> failed) {
		Throwable failure = attempt.apply(messages);
		if (failure == null) {
			return;
		}
		if (messages.size() == 1) {
			failed.accept(messages.get(0), failure);
			return;
		}
		int half = messages.size() / 2;
		narrow(messages.subList(0, half), attempt, failed);
		narrow(messages.subList(half, messages.size()), attempt, failed);
	}

}
