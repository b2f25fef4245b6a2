package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiFunction;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Header.Keyed;
import dev.fastbus.jetstream.Writers.Known;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Appends and fences. Each decides on what this process believes of the tip and of the
 * writer, and the server stores the record only if both still hold. So an append is one
 * round trip. A refusal rests on a fresh read.
 */
final class Appends implements LogAppender {

	private static final int MAX_LOSSES = 3;

	private static final int MAX_WRITERS = 1000;

	// Further ahead than this, the last batch's time is taken for a clock's mistake.
	private static final Duration CLOCK_TOLERANCE = Duration.ofMinutes(1);

	// The header, and the start of a batch.
	private static final int RECORD_OVERHEAD = Header.SIZE + 32;

	private final RecordLog log;

	private final RemoteStream stream;

	private final ServerClock clock;

	private final Writers writers;

	private final KeyTable keys;

	private final ChannelSearch channels;

	// Guards the keys and the channels.
	private final ReentrantLock conditions = new ReentrantLock(true);

	private final Map<UUID, Known> recentWriters = new ConcurrentHashMap<>();

	Appends(RecordLog log, RemoteStream stream, ServerClock clock, Writers writers, KeyTable keys) {
		this.log = log;
		this.stream = stream;
		this.clock = clock;
		this.writers = writers;
		this.keys = keys;
		this.channels = new ChannelSearch(log);
	}

	@Override
	public long capacity() {
		return this.stream.capacity() - RECORD_OVERHEAD;
	}

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		if (append.messages().isEmpty() == (append.notice() == null)) {
			throw new IllegalArgumentException("A batch must have either messages or a notice");
		}
		Failures.requireTime(deadline);
		Instant now = this.clock.now();
		List<KeyTable.Key> keys = append.keys().stream().map((key) -> KeyTable.keyOf(key, now)).toList();
		byte[] bytes = LogRecord.encode(append, keys, this.clock.leadMillis());
		if (append.notice() != null && bytes.length > capacity()) {
			return append(Append.of(append.writer(), append.generation(), append.firstTicket(), LossNotice.ANY_CHANNEL),
					deadline);
		}
		Supplier<AppendResult> store = () -> write(append.writer(), deadline,
				(tip, writer) -> plan(append, keys, bytes, tip, writer, deadline));
		if (keys.isEmpty() && append.expectations().isEmpty()) {
			return store.get();
		}
		return Failures.holding(this.conditions, deadline, () -> {
			// The first check may have far to read, which should hold up no other writer.
			this.log.mending(deadline, () -> unmet(append, keys, this.log.likelyTip(deadline), deadline));
			return store.get();
		});
	}

	private Plan<AppendResult> plan(Append append, List<KeyTable.Key> keys, byte[] bytes, LogRecord tip,
			WriterState writer, Deadline deadline) {
		AppendResult refusal;
		if (writer.lastStored() != null && append.firstTicket() <= writer.lastTicket()) {
			refusal = writer.lastStored();
		}
		else if (append.generation() < writer.generation()) {
			refusal = new AppendResult.Fenced(writer.generation());
		}
		else {
			refusal = unmet(append, keys, tip, deadline);
		}
		if (refusal instanceof AppendResult.Unexpected) {
			// Unlike the others, it would be false of a tip that is out of date.
			Header unchanged = tip.header().thenFence(append.writer(), writer);
			return new Plan<>(refusal, unchanged, unchanged.toBytes());
		}
		if (refusal != null) {
			return new Plan<>(refusal, null, bytes);
		}
		Header last = tip.header();
		long id = LogRecord.newBatchId(tip.offset() + 1);
		AppendResult.Stored stored = new AppendResult.Stored(append.firstTicket(), append.lastTicket(),
				Position.of(last.head().sequence() + 1, id));
		Keyed keyed = keys.isEmpty() ? last.keyed()
				: new Keyed(id, keys.stream().mapToLong(KeyTable.Key::until).reduce(last.keyed().until(), Math::max));
		Header header = new Header((append.notice() != null) ? Header.Kind.NOTICE : Header.Kind.MESSAGES, last.head(),
				Position.of(last.head().sequence() + Math.max(1, append.messages().size()), id), timeAfter(last.time()),
				last.bytes() + bytes.length, last.floor(), keyed, append.writer(),
				new WriterState(writer.generation(), writer.permanent(), stored));
		LogRecord.place(bytes, header, last.keyed());
		return new Plan<>(stored, header, bytes);
	}

	private @Nullable AppendResult unmet(Append append, List<KeyTable.Key> keys, LogRecord tip, Deadline deadline) {
		if (!keys.isEmpty()) {
			this.keys.update(tip, deadline);
			long now = this.clock.now().toEpochMilli();
			Map<String, Position> originals = new HashMap<>();
			for (int i = 0; i < keys.size(); i++) {
				Position original = this.keys.originalOf(keys.get(i), now);
				if (original != null) {
					originals.put(append.keys().get(i).value(), original);
				}
			}
			if (!originals.isEmpty()) {
				return new AppendResult.Repeated(originals);
			}
		}
		for (Expectation expectation : append.expectations()) {
			String channel = expectation.channel();
			long actual = (channel != null) ? this.channels.lastSequence(channel, tip, deadline)
					: tip.header().head().sequence();
			if (actual != expectation.sequence()) {
				return new AppendResult.Unexpected(expectation, actual);
			}
		}
		return null;
	}

	private Instant timeAfter(Instant last) {
		Instant now = this.clock.now().truncatedTo(ChronoUnit.MICROS);
		return (now.isAfter(last) || last.isAfter(now.plus(CLOCK_TOLERANCE))) ? now : last.plus(1, ChronoUnit.MICROS);
	}

	@Override
	public Fence fence(UUID id, long generation, boolean permanent, Deadline deadline) {
		return write(id, deadline, (tip, writer) -> {
			WriterState fenced = new WriterState(Math.max(writer.generation(), generation) + 1,
					permanent || writer.permanent(), writer.lastStored());
			Header header = tip.header().thenFence(id, fenced);
			return new Plan<>(new Fence(fenced.generation(), fenced.lastStored()), header, header.toBytes());
		});
	}

	private <T> T write(UUID id, Deadline deadline, BiFunction<LogRecord, WriterState, Plan<T>> planner) {
		Known writer = this.recentWriters.get(id);
		for (boolean fresh = writer == null;; fresh = true) {
			if (fresh || writer == null) {
				writer = this.writers.load(id, this.log.tip(deadline).offset(), writer, deadline);
			}
			Known known = writer;
			boolean read = fresh;
			Optional<T> result = this.log.inTurn(deadline,
					() -> this.log.mending(deadline, () -> attempt(known, read, planner, deadline)));
			if (result.isPresent()) {
				return result.get();
			}
		}
	}

	/** Returns nothing if the writer's state has to be read. */
	private <T> Optional<T> attempt(Known writer, boolean fresh, BiFunction<LogRecord, WriterState, Plan<T>> planner,
			Deadline deadline) {
		int losses = 0;
		for (LogRecord tip = this.log.likelyTip(deadline); writer.isCheckableAt(tip);) {
			Plan<T> plan = planner.apply(tip, writer.state());
			Header header = plan.header();
			if (header == null) {
				return fresh ? Optional.of(plan.result()) : Optional.empty();
			}
			// Without an answer, what is remembered of the writer may not be all.
			this.recentWriters.remove(header.writer());
			LogRecord record = this.log.append(tip.offset(), this.writers.subjectOf(header.writer()), writer.offset(),
					header, plan.bytes(), deadline);
			if (record != null) {
				remember(header.writer(), new Known(record.offset(), header.state(), record.offset()));
				return Optional.of(plan.result());
			}
			// Unless others have appended, it was the writer's own condition that failed.
			long refused = tip.offset();
			tip = this.log.tip(deadline);
			if (tip.offset() == refused || ++losses == MAX_LOSSES) {
				break;
			}
		}
		return Optional.empty();
	}

	private void remember(UUID id, Known writer) {
		if (this.recentWriters.size() >= MAX_WRITERS) {
			this.recentWriters.clear();
		}
		this.recentWriters.put(id, writer);
	}

	/** An answer, and the record that must be stored for it to be true, if any. */
	@SuppressWarnings("ArrayRecordComponent")
	private record Plan<T>(T result, @Nullable Header header, byte[] bytes) {
	}

}
