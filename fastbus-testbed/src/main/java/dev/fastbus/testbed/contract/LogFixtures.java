package dev.fastbus.testbed.contract;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Deadline;

/**
 * Short ways to write to and read from a log in a test.
 */
public final class LogFixtures {

	private LogFixtures() {
	}

	/** A deadline that a healthy call never meets. */
	public static Deadline soon() {
		return Deadline.after(Duration.ofSeconds(30));
	}

	public static LogMessage message(String channel, String text) {
		return message(channel, text.getBytes(StandardCharsets.UTF_8));
	}

	public static LogMessage message(String channel, byte[] payload) {
		return new LogMessage(channel, payload, Map.of(), LogMessage.NEVER);
	}

	public static Append batch(UUID writer, long generation, long firstTicket, LogMessage... messages) {
		return new Append(writer, generation, firstTicket, firstTicket + messages.length - 1, List.of(messages), null,
				List.of(), List.of());
	}

	/** Stores a batch of a new writer, and returns the position of its last message. */
	public static Position store(LogAppender log, LogMessage... messages) {
		Position first = ((AppendResult.Stored) log.append(batch(UUID.randomUUID(), 0, 1, messages), soon())).first();
		return Position.of(first.sequence() + messages.length - 1, first.batchId());
	}

	public static Page readAfter(LogReader log, Position position) {
		return log.read(new Read(position, Long.MAX_VALUE, ChannelPattern.EVERYTHING, Long.MAX_VALUE, false), soon());
	}

	public static List<StoredBatch> batches(LogReader log) {
		List<StoredBatch> batches = new ArrayList<>();
		LogRange range = log.range(soon());
		for (Position at = range.floor(); at.sequence() < range.head().sequence();) {
			Page page = readAfter(log, at);
			batches.addAll(page.batches());
			at = page.end();
		}
		return batches;
	}

	/** Returns every retained payload as text. */
	public static List<String> texts(LogReader log) {
		return texts(batches(log));
	}

	public static List<String> texts(List<StoredBatch> batches) {
		return batches.stream()
			.flatMap((batch) -> batch.messages().stream())
			.map((message) -> new String(message.payload(), StandardCharsets.UTF_8))
			.toList();
	}

}
