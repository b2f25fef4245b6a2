package dev.fastbus.receive;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;

/**
 * Writes batches of an exact shape, which the broadcaster would not promise.
 */
record HistoryFixture(TestInstance instance) {

	/** Stores one batch of {@code channel=text} and returns its first position. */
	Position store(String... messages) {
		return store(Arrays.stream(messages).map((message) -> message(message, LogMessage.NEVER)).toList());
	}

	Position store(List<LogMessage> messages) {
		return append(new Append(UUID.randomUUID(), 0, 1, 1, messages, null, List.of(), List.of()));
	}

	/** Stores a batch so large that a replay reads nothing else with it. */
	Position storeFullPage(String message) {
		return store(List.of(message(message, LogMessage.NEVER),
				new LogMessage("padding", new byte[2 << 20], Map.of(), LogMessage.NEVER)));
	}

	Position lose(String... channels) {
		return append(Append.of(UUID.randomUUID(), 0, 1, new LossNotice(Set.of(channels))));
	}

	void trimThrough(long sequence) {
		this.instance.bus().store().trimmer().trim(LogTrimmer.Limits.through(sequence), deadline());
	}

	static LogMessage message(String message, long expiresAt) {
		String[] parts = message.split("=", 2);
		return new LogMessage(parts[0], parts[1].getBytes(StandardCharsets.UTF_8), Map.of(), expiresAt);
	}

	private Position append(Append append) {
		return ((AppendResult.Stored) this.instance.bus().store().log().append(append, deadline())).first();
	}

	private static Deadline deadline() {
		return Deadline.after(TestInstance.TIMEOUT);
	}

	/** Lists texts and gaps in order, and lets a test act after each message. */
	record Events(List<String> seen, Consumer<String> afterMessage) implements BroadcastHandler {

		Events() {
			this((text) -> {
			});
		}

		Events(Consumer<String> afterMessage) {
			this(new CopyOnWriteArrayList<>(), afterMessage);
		}

		static Events after(String text, Runnable action) {
			return new Events((seen) -> {
				if (seen.equals(text)) {
					action.run();
				}
			});
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			this.seen.add(message.text());
			this.afterMessage.accept(message.text());
		}

		@Override
		public void onGap(Gap gap) {
			this.seen.add(gap.reason() + (gap.missed().isPresent() ? " " + gap.missed().getAsLong() : ""));
		}

	}

}
