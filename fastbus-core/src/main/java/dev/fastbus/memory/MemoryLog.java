package dev.fastbus.memory;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * A log on the heap, under one lock, with switches for what befalls a real one. Past its
 * size it trims its oldest batches, as retention would.
 */
public final class MemoryLog implements MessageLog, LogHistory, LogTrimmer {

	private static final int MAX_KEYS = 1_000_000;

	private static final Duration WRITER_MEMORY = Duration.ofDays(30);

	private final long maxBytes;

	private final Map<UUID, Writer> writers = new HashMap<>();

	private final Map<String, Claim> keys = new HashMap<>();

	private final Map<Object, Runnable> hints = new ConcurrentHashMap<>();

	private final Consumer<StoredBatch> observer;

	private final Position initialHead;

	private final Instant epoch = Instant.now();

	private final long epochNanos = System.nanoTime();

	private Batches batches = new Batches(InstantSource.system());

	private StoredLimits limits = StoredLimits.UNSET;

	private volatile boolean down;

	/**
	 * Creates an empty log.
	 * @param maxBytes the most that it keeps
	 * @param observer sees each batch as it is stored, under the log's lock
	 */
	public MemoryLog(long maxBytes, Consumer<StoredBatch> observer) {
		this.observer = observer;
		this.maxBytes = maxBytes;
		this.initialHead = this.batches.head();
	}

	@Override
	public synchronized AppendResult append(Append append, Deadline deadline) {
		if (append.messages().isEmpty() == (append.notice() == null)) {
			throw new IllegalArgumentException("A batch must have either messages or a notice");
		}
		requireUsable(deadline);
		Writer writer = this.writers.computeIfAbsent(append.writer(), (id) -> new Writer());
		AppendResult refusal = refusal(append, writer);
		if (refusal != null) {
			return refusal;
		}
		requireRoomForKeys(append.keys().size());
		long origin = Origin.of(append.writer());
		StoredBatch batch = this.batches
			.add(append.messages().stream().map((message) -> message.withOrigin(origin)).toList(), append.notice());
		for (Append.Key key : append.keys()) {
			this.keys.put(key.value(),
					new Claim(batch.positionOf(batch.firstSequence() + key.index()), Deadline.after(key.window())));
		}
		AppendResult.Stored stored = new AppendResult.Stored(append.firstTicket(), append.lastTicket(),
				batch.positionOf(batch.firstSequence()));
		writer.lastStored = stored;
		writer.touch();
		// The newest batch stays whatever its size, or nobody could ever receive it.
		this.batches.trim(new Limits(null, Math.max(this.maxBytes, batch.size()), 0));
		this.observer.accept(batch);
		hint();
		return stored;
	}

	private @Nullable AppendResult refusal(Append append, Writer writer) {
		if (writer.lastStored != null && append.firstTicket() <= writer.lastStored.lastTicket()) {
			return writer.lastStored;
		}
		if (append.generation() < writer.generation) {
			return new AppendResult.Fenced(writer.generation);
		}
		Map<String, Position> originals = new HashMap<>();
		for (Append.Key key : append.keys()) {
			Claim claim = this.keys.get(key.value());
			if (claim != null && !claim.expiry().hasPassed()) {
				originals.put(key.value(), claim.position());
			}
		}
		if (!originals.isEmpty()) {
			return new AppendResult.Repeated(originals);
		}
		for (Expectation expectation : append.expectations()) {
			String channel = expectation.channel();
			long actual = (channel != null) ? this.batches.lastSequenceOn(channel) : this.batches.head().sequence();
			if (actual != expectation.sequence()) {
				return new AppendResult.Unexpected(expectation, actual);
			}
		}
		return null;
	}

	// Forgetting a key early would let a repeat in without a word.
	private void requireRoomForKeys(int count) {
		if (this.keys.size() + count > MAX_KEYS) {
			forgetExpired();
		}
		if (this.keys.size() + count > MAX_KEYS) {
			throw new LogException(LogException.Kind.TRANSIENT, "the memory store holds at most " + MAX_KEYS
					+ " idempotency keys; shorten fastbus.idempotency-window", null);
		}
	}

	@Override
	public synchronized Fence fence(UUID id, long generation, boolean permanent, Deadline deadline) {
		requireUsable(deadline);
		Writer writer = this.writers.computeIfAbsent(id, (key) -> new Writer());
		writer.generation = Math.max(writer.generation, generation) + 1;
		writer.permanent |= permanent;
		writer.touch();
		return new Fence(writer.generation, writer.lastStored);
	}

	@Override
	public synchronized Page read(Read read, Deadline deadline) {
		requireUsable(deadline);
		return this.batches.read(read);
	}

	@Override
	public synchronized LogRange range(Deadline deadline) {
		requireUsable(deadline);
		return this.batches.range();
	}

	@Override
	public synchronized Seek seek(Instant time, Deadline deadline) {
		requireUsable(deadline);
		return this.batches.seek(time);
	}

	@Override
	public synchronized Latest latest(Query query, Deadline deadline) {
		requireUsable(deadline);
		return this.batches.latest(query);
	}

	@Override
	public Watch watch(Runnable hint) {
		Object registration = new Object();
		this.hints.put(registration, hint);
		return () -> this.hints.remove(registration);
	}

	@Override
	public CompletionStage<Position> ready() {
		return CompletableFuture.completedStage(this.initialHead);
	}

	@Override
	public synchronized Step trim(Limits limits, Deadline deadline) {
		requireUsable(deadline);
		return this.batches.trim(limits);
	}

	@Override
	public synchronized StoredLimits storedLimits(Deadline deadline) {
		requireUsable(deadline);
		return this.limits;
	}

	@Override
	public synchronized StoredLimits storeLimits(StoredLimits limits, Deadline deadline) {
		StoredLimits before = storedLimits(deadline);
		this.limits = limits.or(before);
		return before;
	}

	@Override
	public synchronized boolean purge(Deadline deadline) {
		requireUsable(deadline);
		forgetExpired();
		return false;
	}

	@Override
	public synchronized boolean redate(Deadline deadline) {
		requireUsable(deadline);
		this.batches.redate();
		return false;
	}

	private void forgetExpired() {
		this.keys.values().removeIf((claim) -> claim.expiry().hasPassed());
		this.writers.values().removeIf((writer) -> !writer.permanent && writer.forgetAt.hasPassed());
	}

	synchronized Backlog backlog(String listener, long sequence) {
		return this.batches.backlog(listener, sequence);
	}

	public synchronized Position head() {
		return this.batches.head();
	}

	/**
	 * Begins or ends an outage, in which every call fails with no effect.
	 * @param down whether calls fail
	 */
	public synchronized void setDown(boolean down) {
		this.down = down;
		hint();
	}

	public boolean isDown() {
		return this.down;
	}

	/**
	 * Acts as if more entries had been stored, and everything trimmed before anyone read
	 * them.
	 * @param entries how many
	 */
	public synchronized void expireUnread(long entries) {
		this.batches.skip(entries);
		hint();
	}

	/**
	 * Starts an empty history, in which no earlier position is valid.
	 */
	public synchronized void reset() {
		this.batches = new Batches(InstantSource.system());
		this.keys.clear();
		hint();
	}

	/** Reads a clock that never jumps. */
	Instant steadyTime() {
		return this.epoch.plusNanos(System.nanoTime() - this.epochNanos);
	}

	void requireUsable(Deadline deadline) {
		if (this.down) {
			throw new LogException(LogException.Kind.TRANSIENT, "the memory store is in a provoked outage", null);
		}
		if (Thread.currentThread().isInterrupted()) {
			throw new LogException(LogException.Kind.TRANSIENT, "interrupted before anything was sent", null);
		}
		if (deadline.hasPassed()) {
			throw new LogException(LogException.Kind.TRANSIENT, "timed out before anything was sent", null);
		}
	}

	private void hint() {
		this.hints.values().forEach(Runnable::run);
	}

	private record Claim(Position position, Deadline expiry) {
	}

	private static final class Writer {

		private long generation;

		private boolean permanent;

		private AppendResult.@Nullable Stored lastStored;

		private Deadline forgetAt = Deadline.after(WRITER_MEMORY);

		void touch() {
			this.forgetAt = Deadline.after(WRITER_MEMORY);
		}

	}

}
