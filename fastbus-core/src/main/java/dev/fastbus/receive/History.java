package dev.fastbus.receive;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.HistoryException;
import dev.fastbus.HistoryException.Reason;
import dev.fastbus.HistoryPage;
import dev.fastbus.HistoryRange;
import dev.fastbus.LatestMessages;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Replay;
import dev.fastbus.StartPosition;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import org.jspecify.annotations.Nullable;

/**
 * {@link BroadcastHistory} on a log. It keeps no state and has no thread.
 */
public final class History implements BroadcastHistory {

	private static final long READ_BYTES = 2 << 20;

	// A small page shouldn't fetch megabytes, nor take a round trip for each batch.
	private static final long PAGE_READ_BYTES = 256 << 10;

	private final LogReader log;

	private final LogHistory history;

	private final MessageFactory factory;

	private final HistorySettings settings;

	public History(LogReader log, LogHistory history, MessageFactory factory, HistorySettings settings) {
		this.log = log;
		this.history = history;
		this.factory = factory;
		this.settings = settings;
	}

	@Override
	public HistoryPage page(String pattern, StartPosition start, int maxMessages, long maxBytes) {
		ChannelPattern channels = ChannelPattern.parse(pattern);
		Arguments.require(start, "start");
		requirePositive(maxMessages, "maxMessages");
		requirePositive(maxBytes, "maxBytes");
		return new PageCollector(maxMessages, maxBytes, this.factory)
			.collect(new HistoryScan(this.log, newCall(), channels, start, PAGE_READ_BYTES));
	}

	@Override
	public Replay replay(String pattern, StartPosition start) {
		ChannelPattern channels = ChannelPattern.parse(pattern);
		Arguments.require(start, "start");
		HistoryCall call = newCall();
		return new HistoryReplay(call, () -> new HistoryScan(this.log, call, channels, start, READ_BYTES),
				this.factory);
	}

	@Override
	public Optional<ReceivedMessage> latest(String channel) {
		return Optional.ofNullable(latest(ChannelPattern.requireChannel(channel), 1).byChannel().get(channel));
	}

	@Override
	public LatestMessages latest(String pattern, int maxChannels) {
		return find(query(pattern, null, maxChannels));
	}

	@Override
	public LatestMessages latestAsOf(String pattern, Position position, int maxChannels) {
		return find(query(pattern, Arguments.require(position, "position"), maxChannels));
	}

	@Override
	public LatestMessages latestAsOf(String pattern, Instant time, int maxChannels) {
		LogHistory.Query query = query(pattern, null, maxChannels);
		Instant next = nextTick(Arguments.require(time, "time"));
		LogReader.Seek seek = newCall().read((deadline) -> this.log.seek(next, deadline));
		if (seek.expired()) {
			throw expired(time.toString());
		}
		return find(new LogHistory.Query(query.pattern(), seek.position(), maxChannels, query.maxBytes()));
	}

	@Override
	public HistoryRange range() {
		LogRange range = newCall().read(this.log::range);
		return new Range(range.floor().sequence() + 1, range.head());
	}

	private LogHistory.Query query(String pattern, @Nullable Position asOf, int maxChannels) {
		requirePositive(maxChannels, "maxChannels");
		return new LogHistory.Query(ChannelPattern.parse(pattern), asOf, maxChannels, this.settings.maxLatestBytes());
	}

	private LatestMessages find(LogHistory.Query query) {
		LogHistory.Latest latest = newCall().read((deadline) -> this.history.latest(query, deadline));
		if (latest.continuity() == Page.Continuity.EXPIRED) {
			throw expired("sequence " + latest.position().sequence());
		}
		if (latest.continuity() == Page.Continuity.RESET) {
			throw new HistoryException(Reason.LOG_RESET, "The position at sequence " + latest.position().sequence()
					+ " is not in this log's history, as after a restore or a failover", null);
		}
		if (latest.tooLarge()) {
			throw new HistoryException(Reason.TOO_LARGE,
					"The latest messages of '" + query.pattern() + "' are more than " + query.maxChannels()
							+ " or exceed " + query.maxBytes()
							+ " bytes. Narrow the pattern, or raise maxChannels or fastbus.history.max-latest-size.",
					null);
		}
		Map<String, ReceivedMessage> byChannel = new LinkedHashMap<>();
		for (LogHistory.Entry entry : latest.entries()) {
			byChannel.put(entry.message().channel(),
					this.factory.of(entry.message(), entry.position(), entry.timestamp()));
		}
		return new Found(Collections.unmodifiableMap(byChannel), latest.position());
	}

	private HistoryCall newCall() {
		return new HistoryCall(this.settings);
	}

	// Logs keep time in microseconds.
	private static Instant nextTick(Instant time) {
		Instant tick = time.truncatedTo(ChronoUnit.MICROS);
		return (tick.getEpochSecond() < Instant.MAX.getEpochSecond()) ? tick.plus(1, ChronoUnit.MICROS) : tick;
	}

	private static HistoryException expired(String moment) {
		return new HistoryException(Reason.EXPIRED, "Retention has passed " + moment
				+ ", so the latest messages as of then are gone. To look further back, raise fastbus.retention.max-age.",
				null);
	}

	private static void requirePositive(long value, String name) {
		if (value < 1) {
			throw new IllegalArgumentException(name + " must be 1 or more, not " + value);
		}
	}

	private record Found(Map<String, ReceivedMessage> byChannel, Position position) implements LatestMessages {
	}

	private record Range(long firstSequence, Position head) implements HistoryRange {
	}

}
