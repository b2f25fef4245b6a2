package dev.fastbus.receive;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

import dev.fastbus.Gap;
import dev.fastbus.HistoryPage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * Fills one page of history from a scan. It stops at the first thing that doesn't fit,
 * which is how it knows that there is more.
 */
final class PageCollector implements HistoryScan.Visitor {

	// Small messages take far more heap than the bytes that the caller counts.
	private static final long LEAST_MAX_OVERHEAD = 4 << 20;

	private final int maxMessages;

	private final long maxBytes;

	private final MessageFactory factory;

	private final List<ReceivedMessage> messages = new ArrayList<>();

	private long bytes;

	private long weight;

	private @Nullable Gap gap;

	PageCollector(int maxMessages, long maxBytes, MessageFactory factory) {
		this.maxMessages = maxMessages;
		this.maxBytes = maxBytes;
		this.factory = factory;
	}

	HistoryPage collect(HistoryScan scan) {
		boolean complete = scan.run(this);
		return new Collected(Optional.ofNullable(this.gap), List.copyOf(this.messages), !complete, scan.position());
	}

	@Override
	public boolean message(LogMessage message, Position position, Instant timestamp) {
		this.bytes += message.size();
		this.weight += message.weight();
		boolean full = this.bytes > this.maxBytes
				|| this.weight - this.bytes > Math.max(this.maxBytes, LEAST_MAX_OVERHEAD);
		if (this.messages.size() == this.maxMessages || (full && !this.messages.isEmpty())) {
			return false;
		}
		this.messages.add(this.factory.of(message, position, timestamp));
		return true;
	}

	@Override
	public boolean gap(Gap gap) {
		if (this.gap != null || !this.messages.isEmpty()) {
			return false;
		}
		this.gap = gap;
		return true;
	}

	private record Collected(Optional<Gap> gap, List<ReceivedMessage> messages, boolean hasMore,
			Position position) implements HistoryPage {
	}

}
