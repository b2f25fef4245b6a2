package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;

import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.jetstream.Header.Floor;
import dev.fastbus.jetstream.Header.Keyed;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Trims in three steps, any of which can be the last. It copies to the bucket what must
 * outlive the records, appends a record with the new floor, and purges the stream.
 */
final class JetStreamTrimmer implements LogTrimmer {

	private static final String LIMITS = "retention";

	private static final Format<StoredLimits> FORMAT = new Format<>(
			(limits, out) -> out.optional(limits.maxAge(), out::duration)
				.optional(limits.maxBytes(), out::number)
				.optional(limits.keepUnhandled(), out::flag),
			(in) -> new StoredLimits(in.optional(in::duration), in.optional(in::number), in.optional(in::flag)));

	private static final int MAX_WRITERS = 100;

	private final RecordLog log;

	private final RemoteStream stream;

	private final Bucket bucket;

	private final ServerClock clock;

	private final Writers writers;

	private final KeyTable keys;

	JetStreamTrimmer(RecordLog log, RemoteStream stream, Bucket bucket, ServerClock clock, Writers writers,
			KeyTable keys) {
		this.log = log;
		this.stream = stream;
		this.bucket = bucket;
		this.clock = clock;
		this.writers = writers;
		this.keys = keys;
	}

	@Override
	public Step trim(Limits limits, Deadline deadline) {
		Instant now = this.clock.now();
		Cut cut = this.log.read(deadline, (tip) -> choose(limits, tip, now, deadline));
		if (cut.to.equals(cut.from)) {
			// An earlier trim may have ended before its purge.
			if (this.stream.state(deadline).number("first_seq") <= cut.from.offset()) {
				this.stream.purge(null, cut.from.offset(), deadline);
			}
			return new Step(0, 0, false);
		}
		cut.writers.forEach((writer, state) -> this.writers.archive(writer, state, deadline));
		if (cut.keyedBefore != null && cut.keyed.until() > now.toEpochMilli()) {
			this.keys.archive(new KeyTable.Claims(cut.keyed, cut.keyedBefore, cut.claims), deadline);
		}
		if (!this.log.inTurn(deadline, () -> raiseFloor(cut, deadline))) {
			// Another instance is at work, and will go on.
			return new Step(0, 0, false);
		}
		this.stream.purge(null, cut.to.offset(), deadline);
		return new Step(cut.to.position().sequence() - cut.from.position().sequence(),
				cut.to.bytes() - cut.from.bytes(), cut.more);
	}

	private boolean raiseFloor(Cut cut, Deadline deadline) {
		while (true) {
			LogRecord tip = this.log.tip(deadline);
			if (!tip.header().floor().equals(cut.from) || tip.offset() < cut.to.offset()) {
				return false;
			}
			if (this.log.raiseFloor(tip, cut.to, deadline)) {
				return true;
			}
		}
	}

	private Cut choose(Limits limits, LogRecord tip, Instant now, Deadline deadline) {
		Cut cut = new Cut(tip.header().floor());
		Walk walk = Walk.fromFloor(this.log, tip, deadline);
		Effort effort = new Effort(deadline);
		boolean due = false;
		while (!cut.to.position().equals(tip.header().head()) && !cut.more) {
			LogRecord record = walk.next();
			if (record == null || (record.header().isBatch() && !isBeyond(limits, record, tip, now))) {
				break;
			}
			due |= record.header().isBatch();
			cut.add(record, now);
			effort.spend(record);
			cut.more = effort.isSpent() || cut.writers.size() >= MAX_WRITERS
					|| (long) cut.claims.size() * KeyTable.CLAIM_SIZE >= this.bucket.capacity() / 3;
		}
		// A few fences and floors alone are not worth a further floor.
		return (due || cut.more) ? cut : new Cut(cut.from);
	}

	private static boolean isBeyond(Limits limits, LogRecord oldest, LogRecord tip, Instant now) {
		Header header = oldest.header();
		Duration maxAge = limits.maxAge();
		// A batch that is dated after a later one was stored while the clock was ahead.
		Instant time = header.time().isAfter(tip.header().time()) ? tip.header().time() : header.time();
		return tip.header().bytes() - header.bytes() + oldest.size() > limits.maxBytes()
				|| header.head().sequence() <= limits.through()
				|| (maxAge != null && header.head().sequence() <= limits.ageThrough()
						&& Duration.between(time, now).compareTo(maxAge) > 0);
	}

	@Override
	public StoredLimits storedLimits(Deadline deadline) {
		return Objects.requireNonNullElse(this.bucket.read(LIMITS, FORMAT, deadline), StoredLimits.UNSET);
	}

	@Override
	public StoredLimits storeLimits(StoredLimits limits, Deadline deadline) {
		return this.bucket.change(LIMITS, FORMAT, deadline, (slot) -> {
			StoredLimits before = slot.get().orElse(StoredLimits.UNSET);
			slot.set(limits.or(before));
			return before;
		});
	}

	@Override
	public boolean purge(Deadline deadline) {
		boolean moreKeys = this.keys.purge(deadline);
		return this.writers.purge(this.clock.now(), deadline) || moreKeys;
	}

	@Override
	public Optional<Footprint> footprint(Deadline deadline) {
		Header tip = this.log.tip(deadline).header();
		return Optional.of(new Footprint(this.stream.state(deadline).number("bytes") + this.bucket.size(deadline),
				tip.bytes() - tip.floor().bytes(), tip.floor().bytes(), null));
	}

	@Override
	public Instant now(Deadline deadline) {
		return this.clock.now();
	}

	/**
	 * The records of one trim, by what is left of them.
	 */
	private static final class Cut {

		private final Map<UUID, WriterState> writers = new HashMap<>();

		private final List<KeyTable.Claim> claims = new ArrayList<>();

		private final Floor from;

		private Floor to;

		private @Nullable Keyed keyedBefore;

		private Keyed keyed = Keyed.NONE;

		private boolean more;

		Cut(Floor from) {
			this.from = from;
			this.to = from;
		}

		void add(LogRecord record, Instant now) {
			Header header = record.header();
			this.to = new Floor(record.offset(), header.head(), header.time(), header.bytes());
			if (header.kind() != Header.Kind.FLOOR) {
				this.writers.put(header.writer(), header.state());
			}
			if (record.hasKeys()) {
				KeyTable.Claims own = record.claims();
				this.keyedBefore = Objects.requireNonNullElse(this.keyedBefore, own.previous());
				this.keyed = own.last();
				own.claims().stream().filter((claim) -> claim.until() > now.toEpochMilli()).forEach(this.claims::add);
			}
		}

	}

}
