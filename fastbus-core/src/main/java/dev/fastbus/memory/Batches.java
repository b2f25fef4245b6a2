package dev.fastbus.memory;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader.Seek;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.LogTrimmer.Step;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.Page;
import dev.fastbus.store.Page.Continuity;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import org.jspecify.annotations.Nullable;

/**
 * One history of a log: its floor and the batches after it. Not thread-safe.
 */
final class Batches {

	private static final int BATCH_OVERHEAD = 160;

	private static final Duration CLOCK_TOLERANCE = Duration.ofMinutes(1);

	private final InstantSource clock;

	private final NavigableMap<Long, StoredBatch> byLastSequence = new TreeMap<>();

	private Position floor = Position.of(0, newId());

	private Instant floorTime = Instant.MIN;

	private Instant headTime = Instant.MIN;

	private long bytes;

	Batches(InstantSource clock) {
		this.clock = clock;
	}

	StoredBatch add(List<LogMessage> messages, @Nullable LossNotice notice) {
		StoredBatch batch = new StoredBatch(head().sequence() + 1, newId(), tick(), List.copyOf(messages), notice,
				sizeOf(messages));
		this.byLastSequence.put(batch.lastSequence(), batch);
		this.bytes += batch.size();
		return batch;
	}

	private static long sizeOf(List<LogMessage> messages) {
		return BATCH_OVERHEAD + messages.stream().mapToLong(LogMessage::weight).sum();
	}

	/** Acts as if more entries had been stored, and then everything trimmed. */
	void skip(long entries) {
		this.floor = Position.of(Math.addExact(head().sequence(), entries), newId());
		this.floorTime = tick();
		this.byLastSequence.clear();
		this.bytes = 0;
	}

	Position head() {
		return this.byLastSequence.isEmpty() ? this.floor : this.byLastSequence.lastEntry().getValue().end();
	}

	LogRange range() {
		return new LogRange(this.floor, head());
	}

	Page read(Read read) {
		Continuity continuity = continuity(read.after());
		if (continuity != Continuity.INTACT) {
			return new Page(range(), continuity, List.of(), this.floor);
		}
		List<StoredBatch> batches = new ArrayList<>();
		Position end = read.after();
		long size = 0;
		for (StoredBatch batch : this.byLastSequence.tailMap(end.sequence(), false).values()) {
			if (batch.firstSequence() > read.through() || (size >= read.maxBytes() && !batches.isEmpty())) {
				break;
			}
			end = batch.end();
			if (batch.notice() != null || hasMatch(batch, read.pattern())) {
				batches.add(batch);
				size += batch.size();
			}
		}
		return new Page(range(), continuity, List.copyOf(batches), end);
	}

	Seek seek(Instant time) {
		Position before = this.floor;
		for (StoredBatch batch : this.byLastSequence.values()) {
			if (!batch.timestamp().isBefore(time)) {
				break;
			}
			before = batch.end();
		}
		return new Seek(before, this.floor.sequence() > 0 && !this.floorTime.isBefore(time));
	}

	LogHistory.Latest latest(LogHistory.Query query) {
		Position asOf = (query.asOf() != null) ? query.asOf() : head();
		Continuity continuity = continuity(asOf);
		if (continuity != Continuity.INTACT) {
			return new LogHistory.Latest(asOf, continuity, false, List.of());
		}
		List<LogHistory.Entry> entries = lastOfEach(query.pattern(), asOf.sequence());
		entries.removeIf((entry) -> entry.message().isExpired());
		long size = entries.stream().mapToLong((entry) -> entry.message().size()).sum();
		long weight = entries.stream().mapToLong((entry) -> entry.message().weight()).sum();
		boolean tooLarge = entries.size() > query.maxChannels() || Math.max(size, weight - size) > query.maxBytes();
		return new LogHistory.Latest(asOf, continuity, tooLarge, tooLarge ? List.of() : entries);
	}

	long lastSequenceOn(String channel) {
		List<LogHistory.Entry> last = lastOfEach(ChannelPattern.parse(channel), Long.MAX_VALUE);
		return last.isEmpty() ? 0 : last.get(0).position().sequence();
	}

	Backlog backlog(String listener, long sequence) {
		Collection<StoredBatch> after = this.byLastSequence.tailMap(sequence, false).values();
		Duration age = after.stream()
			.findFirst()
			.map((first) -> Duration.between(first.timestamp(), now()))
			.filter((each) -> !each.isNegative())
			.orElse(Duration.ZERO);
		return new Backlog(listener, sequence, Math.max(0, head().sequence() - sequence),
				after.stream().mapToLong(StoredBatch::size).sum(), age, sequence < this.floor.sequence());
	}

	Step trim(Limits limits) {
		long oldFloor = this.floor.sequence();
		long oldBytes = this.bytes;
		while (!this.byLastSequence.isEmpty() && isBeyond(limits, this.byLastSequence.firstEntry().getValue())) {
			StoredBatch batch = this.byLastSequence.pollFirstEntry().getValue();
			this.floor = batch.end();
			this.floorTime = batch.timestamp();
			this.bytes -= batch.size();
		}
		return new Step(this.floor.sequence() - oldFloor, oldBytes - this.bytes, false);
	}

	private boolean isBeyond(Limits limits, StoredBatch oldest) {
		Duration maxAge = limits.maxAge();
		return this.bytes > limits.maxBytes() || oldest.lastSequence() <= limits.through()
				|| (maxAge != null && oldest.lastSequence() <= limits.ageThrough()
						&& Duration.between(oldest.timestamp(), now()).compareTo(maxAge) > 0);
	}

	private List<LogHistory.Entry> lastOfEach(ChannelPattern pattern, long through) {
		List<LogHistory.Entry> entries = new ArrayList<>();
		Set<String> seen = new HashSet<>();
		for (StoredBatch batch : this.byLastSequence.descendingMap().values()) {
			for (int index = batch.messages().size() - 1; index >= 0; index--) {
				LogMessage message = batch.messages().get(index);
				long sequence = batch.firstSequence() + index;
				if (sequence <= through && pattern.matches(message.channel()) && seen.add(message.channel())) {
					entries.add(new LogHistory.Entry(message, batch.positionOf(sequence), batch.timestamp()));
				}
			}
			if (pattern.isLiteral() && !entries.isEmpty()) {
				break;
			}
		}
		Collections.reverse(entries);
		return entries;
	}

	private Continuity continuity(Position position) {
		if (position.sequence() < this.floor.sequence()) {
			return Continuity.EXPIRED;
		}
		if (position.sequence() == this.floor.sequence()) {
			return position.equals(this.floor) ? Continuity.INTACT : Continuity.RESET;
		}
		Map.Entry<Long, StoredBatch> holder = this.byLastSequence.ceilingEntry(position.sequence());
		return (holder != null && holder.getValue().id() == position.batchId()) ? Continuity.INTACT : Continuity.RESET;
	}

	/** Gives the present time to batches that were stored while the clock was ahead. */
	void redate() {
		Instant now = now();
		if (this.headTime.isAfter(now.plus(CLOCK_TOLERANCE))) {
			this.byLastSequence
				.replaceAll((last, batch) -> batch.timestamp().isAfter(now) ? new StoredBatch(batch.firstSequence(),
						batch.id(), now, batch.messages(), batch.notice(), batch.size()) : batch);
			this.floorTime = this.floorTime.isAfter(now) ? now : this.floorTime;
			this.headTime = now;
		}
	}

	private Instant now() {
		return this.clock.instant().truncatedTo(ChronoUnit.MICROS);
	}

	// Appends can come faster than the clock ticks, and a test will want to tell them
	// apart.
	private Instant tick() {
		redate();
		Instant now = now();
		this.headTime = now.isAfter(this.headTime) ? now : this.headTime.plus(1, ChronoUnit.MICROS);
		return this.headTime;
	}

	private static boolean hasMatch(StoredBatch batch, ChannelPattern pattern) {
		return batch.messages().stream().anyMatch((message) -> pattern.matches(message.channel()));
	}

	private static long newId() {
		return ThreadLocalRandom.current().nextLong();
	}

}
