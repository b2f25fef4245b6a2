package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one writer id in the log: its generation, its last stored batch, and
 * whether an attempt is still unanswered.
 */
final class WriterSession {

	private final UUID id;

	private final LogAppender log;

	private final boolean permanent;

	private final Duration idempotencyWindow;

	// The generations of earlier ids, under which a batch may still arrive.
	private final Map<UUID, Long> earlierInDoubt = new ConcurrentHashMap<>();

	private long generation;

	private boolean inDoubt;

	private AppendResult.@Nullable Stored lastStored;

	// Read by the thread that gives up on a stuck writer.
	private volatile List<Unit> unanswered = List.of();

	WriterSession(UUID id, LogAppender log, boolean permanent, Duration idempotencyWindow) {
		this.id = id;
		this.log = log;
		this.permanent = permanent;
		this.idempotencyWindow = idempotencyWindow;
	}

	UUID id() {
		return this.id;
	}

	/**
	 * Takes over the batches that an earlier session left in doubt. Tickets don't order
	 * them against this session's, so they are fenced before it stores anything.
	 */
	void succeed(WriterSession earlier) {
		this.earlierInDoubt.putAll(earlier.earlierInDoubt);
		if (earlier.inDoubt || !earlier.unanswered.isEmpty()) {
			this.earlierInDoubt.put(earlier.id, earlier.generation);
		}
	}

	/**
	 * Tells whether a fence must come before the first append: a dead process may have
	 * sent these tickets, and a later one must be able to ask what this one sent.
	 */
	boolean needsOpening() {
		return this.permanent && this.generation == 0;
	}

	AppendResult.@Nullable Stored lastStored() {
		return this.lastStored;
	}

	/**
	 * Returns the batch that the log may hold, or may yet store, without having said so.
	 * It must be sent unchanged or fenced.
	 */
	List<Unit> unanswered() {
		return this.unanswered;
	}

	/**
	 * Stops tracking the unanswered batch, which has its outcome.
	 */
	void settled() {
		this.unanswered = List.of();
	}

	/**
	 * Stops tracking the first units of a stored batch. A shutdown must not take the rest
	 * for unsent.
	 */
	void settledFirst(int units) {
		List<Unit> batch = this.unanswered;
		this.unanswered = (units < batch.size()) ? batch.subList(units, batch.size()) : List.of();
	}

	/**
	 * Notes that the unanswered batch is given up on without a fence, and so may still
	 * arrive.
	 */
	void leaveInDoubt() {
		this.inDoubt = true;
	}

	/**
	 * Shuts out a batch that was left in doubt, if the log allows it. Arriving after its
	 * loss notice, it would overwrite what receivers had reloaded.
	 */
	void fenceIfInDoubt(Deadline deadline) {
		fenceEarlier(deadline);
		if (this.inDoubt) {
			unlessRefused(() -> fence(deadline));
		}
	}

	private void fenceEarlier(Deadline deadline) {
		if (this.earlierInDoubt.isEmpty()) {
			return;
		}
		this.earlierInDoubt.forEach((id, generation) -> unlessRefused(() -> {
			this.log.fence(id, generation, this.permanent, deadline);
			this.earlierInDoubt.remove(id);
		}));
	}

	private static void unlessRefused(Runnable fence) {
		try {
			fence.run();
		}
		catch (LogException ex) {
			if (ex.kind().isRetryable()) {
				throw ex;
			}
		}
	}

	/**
	 * Makes one attempt under all of a batch's tickets, with the messages of some units.
	 */
	AppendResult append(List<Unit> batch, List<Unit> sent, Deadline deadline) {
		fenceEarlier(deadline);
		Append append = toAppend(batch, sent);
		List<Unit> before = this.unanswered;
		this.unanswered = batch;
		AppendResult result;
		try {
			result = this.log.append(append, deadline);
		}
		catch (LogException ex) {
			if (ex.kind() != LogException.Kind.UNANSWERED) {
				this.unanswered = before;
			}
			throw ex;
		}
		if (result instanceof AppendResult.Stored stored) {
			this.lastStored = stored;
			this.inDoubt = false;
		}
		else if (result instanceof AppendResult.Fenced fenced) {
			// A fence that had been given up on has arrived, and has done a fence's work.
			this.generation = fenced.generation();
			this.unanswered = List.of();
		}
		else {
			this.unanswered = before;
		}
		return result;
	}

	/**
	 * Shuts out all earlier attempts. An unanswered batch is then either the last stored,
	 * or no longer unanswered.
	 */
	void fence(Deadline deadline) {
		Fence fence = this.log.fence(this.id, this.generation, this.permanent, deadline);
		this.generation = fence.generation();
		this.inDoubt = false;
		this.lastStored = fence.lastStored();
		if (!this.unanswered.isEmpty() && !isStored(this.unanswered.get(0))) {
			this.unanswered = List.of();
		}
	}

	boolean isStored(Unit unit) {
		return this.lastStored != null && unit.ticket() <= this.lastStored.lastTicket();
	}

	private Append toAppend(List<Unit> batch, List<Unit> sent) {
		List<LogMessage> messages = new ArrayList<>(batch.size());
		List<Append.Key> keys = new ArrayList<>(0);
		for (Unit unit : sent) {
			String key = unit.conditions().key();
			if (key != null) {
				keys.add(new Append.Key(key, messages.size(), this.idempotencyWindow));
			}
			for (int i = 0; i < unit.count(); i++) {
				messages.add(unit.message(i));
			}
		}
		Unit first = batch.get(0);
		return new Append(this.id, this.generation, first.ticket(), batch.get(batch.size() - 1).ticket(), messages,
				null, keys, first.conditions().expectations());
	}

}
