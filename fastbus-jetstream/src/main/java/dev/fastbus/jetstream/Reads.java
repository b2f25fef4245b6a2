package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Header.Floor;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader.Seek;
import dev.fastbus.store.Page;
import dev.fastbus.store.Page.Continuity;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log. Records never change, so one tip is a snapshot.
 */
final class Reads implements LogHistory {

	private final RecordLog log;

	private final ServerClock clock;

	Reads(RecordLog log, ServerClock clock) {
		this.log = log;
		this.clock = clock;
	}

	Page read(Read read, Deadline deadline) {
		Page page = this.log.read(deadline, (tip) -> read(read, tip, deadline));
		if (page.continuity() != Continuity.RESET) {
			return page;
		}
		// It may be the tip that is out of date, or belongs to the lost history.
		while (true) {
			this.log.forgetTip();
			LogRecord tip = this.log.tip(deadline);
			page = this.log.read(deadline, (latest) -> read(read, latest, deadline));
			if (page.continuity() != Continuity.RESET || isConfirmed(read.after(), tip, deadline)) {
				return page;
			}
		}
	}

	// Only what lies past a tip can have been hidden by a server that is behind.
	private boolean isConfirmed(Position missing, LogRecord tip, Deadline deadline) {
		return missing.sequence() <= tip.header().head().sequence() || this.log.inTurn(deadline, () -> {
			LogRecord last = this.log.tip(deadline);
			return missing.sequence() > last.header().head().sequence() && this.log.confirm(last, deadline);
		});
	}

	private Page read(Read read, LogRecord tip, Deadline deadline) {
		LogRange range = tip.header().range();
		Walk walk = walkAfter(read.after(), tip, deadline);
		if (walk == null) {
			return new Page(range, whyNotIntact(read.after(), range), List.of(), range.floor());
		}
		List<StoredBatch> batches = new ArrayList<>();
		Effort effort = new Effort(deadline);
		long lead = this.clock.leadMillis();
		Position end = read.after();
		long weight = 0;
		while (!end.equals(range.head()) && (batches.isEmpty() || weight < read.maxBytes()) && !effort.isSpent()) {
			LogRecord record = walk.next();
			if (record == null || record.header().before().sequence() >= read.through()) {
				break;
			}
			if (record.header().head().sequence() > end.sequence()) {
				effort.spend(record);
				StoredBatch batch = record.toBatch(lead);
				end = batch.end();
				if (batch.notice() != null
						|| batch.messages().stream().anyMatch((message) -> read.pattern().matches(message.channel()))) {
					batches.add(batch);
					weight += Header.SIZE + batch.messages().stream().mapToLong(LogMessage::weight).sum();
				}
			}
		}
		return new Page(range, Continuity.INTACT, List.copyOf(batches), end);
	}

	/** Returns a walk to what follows a position, or nothing if it is not in the log. */
	private @Nullable Walk walkAfter(Position position, LogRecord tip, Deadline deadline) {
		Floor floor = tip.header().floor();
		if (position.equals(tip.header().head())) {
			return Walk.forward(this.log, tip, tip.offset() + 1, deadline);
		}
		if (position.equals(floor.position())) {
			return Walk.fromFloor(this.log, tip, deadline);
		}
		long offset = tip.offsetOf(position.batchId());
		if (position.sequence() <= floor.position().sequence() || position.sequence() > tip.header().head().sequence()
				|| offset <= floor.offset()) {
			return null;
		}
		// Most positions end a batch, and the next record vouches for those.
		Walk walk = Walk.forward(this.log, tip, offset + 1, deadline);
		LogRecord next = walk.peek();
		if (next != null && next.header().before().equals(position)) {
			return walk;
		}
		walk = Walk.forward(this.log, tip, offset, deadline);
		LogRecord holder = walk.peek();
		return (holder != null && holder.holds(position)) ? walk : null;
	}

	private static Continuity whyNotIntact(Position position, LogRange range) {
		return (position.sequence() < range.floor().sequence()) ? Continuity.EXPIRED : Continuity.RESET;
	}

	Seek seek(Instant time, Deadline deadline) {
		return this.log.read(deadline, (tip) -> {
			Floor floor = tip.header().floor();
			Position before = floor.position();
			long low = floor.offset();
			for (long high = tip.offset(); low < high;) {
				long middle = low + (high - low + 1) / 2;
				Header header = this.log.fetch(tip, middle, deadline).get().header();
				if (header.time().isBefore(time)) {
					low = middle;
					before = header.head();
				}
				else {
					high = middle - 1;
				}
			}
			return new Seek(before, floor.position().sequence() > 0 && !floor.time().isBefore(time));
		});
	}

	@Override
	public Latest latest(Query query, Deadline deadline) {
		return this.log.read(deadline, (tip) -> {
			LogRange range = tip.header().range();
			Position asOf = Objects.requireNonNullElse(query.asOf(), range.head());
			if (walkAfter(asOf, tip, deadline) == null) {
				return new Latest(asOf, whyNotIntact(asOf, range), false, List.of());
			}
			List<Entry> entries = asOf.equals(range.floor()) ? List.of()
					: lastOfEach(query, asOf, Walk.backward(this.log, tip, tip.offsetOf(asOf.batchId()), deadline));
			return new Latest(asOf, Continuity.INTACT, entries == null, Objects.requireNonNullElse(entries, List.of()));
		});
	}

	/** Returns nothing if the answer is too large. */
	private @Nullable List<Entry> lastOfEach(Query query, Position asOf, Walk walk) {
		Deque<Entry> entries = new ArrayDeque<>();
		Set<String> seen = new HashSet<>();
		long size = 0;
		long weight = 0;
		while (seen.isEmpty() || !query.pattern().isLiteral()) {
			LogRecord record = walk.next();
			if (record == null) {
				break;
			}
			if (!record.header().isBatch()) {
				continue;
			}
			StoredBatch batch = record.toBatch(this.clock.leadMillis());
			for (int index = batch.messages().size() - 1; index >= 0; index--) {
				LogMessage message = batch.messages().get(index);
				long sequence = batch.firstSequence() + index;
				if (sequence <= asOf.sequence() && query.pattern().matches(message.channel())
						&& seen.add(message.channel()) && !message.isExpired()) {
					entries.addFirst(new Entry(message, batch.positionOf(sequence), batch.timestamp()));
					size += message.size();
					weight += message.weight();
				}
			}
			if (entries.size() > query.maxChannels() || Math.max(size, weight - size) > query.maxBytes()) {
				return null;
			}
		}
		return List.copyOf(entries);
	}

	Backlog backlog(String listener, Position position, Deadline deadline) {
		return this.log.read(deadline, (tip) -> {
			Header last = tip.header();
			long entries = Math.max(0, last.head().sequence() - position.sequence());
			boolean overtaken = position.sequence() < last.floor().position().sequence();
			Walk walk = Objects.requireNonNullElseGet(walkAfter(position, tip, deadline),
					() -> Walk.fromFloor(this.log, tip, deadline));
			LogRecord first = (entries > 0) ? walk.next() : null;
			while (first != null && (!first.header().isBatch() || first.header().head().equals(position))) {
				first = walk.next();
			}
			if (first == null) {
				return new Backlog(listener, position.sequence(), entries, 0, Duration.ZERO, overtaken);
			}
			Duration age = Duration.between(first.header().time(), this.clock.now());
			return new Backlog(listener, position.sequence(), entries,
					last.bytes() - first.header().bytes() + first.size(), age.isNegative() ? Duration.ZERO : age,
					overtaken);
		});
	}

}
