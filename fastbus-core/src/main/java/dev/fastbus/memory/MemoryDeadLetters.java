package dev.fastbus.memory;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

import dev.fastbus.Position;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.RetryRequest;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Dead letters on the heap. They are guarded by the lock of the positions, so that a
 * message is kept and passed in one step.
 */
final class MemoryDeadLetters implements DeadLetterStore {

	private static final Comparator<Position> LOG_ORDER = Comparator.comparingLong(Position::sequence)
		.thenComparingLong(Position::batchId);

	private final MemoryLog log;

	private final DurableStore positions;

	private final Map<String, Map<Position, Kept>> byListener = new HashMap<>();

	MemoryDeadLetters(MemoryLog log, DurableStore positions) {
		this.log = log;
		this.positions = positions;
	}

	@Override
	public Added add(Advance advance, Copy copy, long keyHash, int limit, Deadline deadline) {
		return with(advance.lease().name(), deadline, (letters) -> {
			boolean full = letters.size() >= limit && !letters.containsKey(advance.to());
			Advance made = full ? new Advance(advance.lease(), advance.partition(), advance.from(), advance.from())
					: advance;
			if (this.positions.advance(List.of(made), deadline).isEmpty()) {
				return Added.FENCED;
			}
			if (full) {
				return Added.FULL;
			}
			LogMessage message = copy.message();
			Copy lasting = new Copy(new LogMessage(message.channel(), message.payload(), message.headers(),
					LogMessage.NEVER, message.origin()), copy.timestamp(), copy.attempts(), copy.cause());
			letters.put(advance.to(), new Kept(advance.to(), lasting, keyHash, Instant.now(), false, 0));
			return Added.KEPT;
		});
	}

	@Override
	public List<Summary> list(String name, int limit, Deadline deadline) {
		return with(name, deadline, (letters) -> letters.values().stream().limit(limit).map(Kept::summary).toList());
	}

	@Override
	public @Nullable Letter find(String name, Position position, Deadline deadline) {
		return with(name, deadline, (letters) -> Optional.ofNullable(letters.get(position)))
			.map((kept) -> new Letter(kept.summary(), kept.copy()))
			.orElse(null);
	}

	@Override
	public boolean requestRetry(String name, long sequence, Deadline deadline) {
		return with(name, deadline, (letters) -> {
			letters.replaceAll(
					(position, kept) -> (position.sequence() == sequence) ? kept.retried(kept.retryCalls()) : kept);
			return letters.keySet().stream().anyMatch((position) -> position.sequence() == sequence);
		});
	}

	@Override
	public int retryStarted(String name, Position position, Deadline deadline) {
		return with(name, deadline, (letters) -> {
			Kept kept = letters.computeIfPresent(position,
					(key, old) -> old.retrying() ? old.retried(old.retryCalls() + 1) : old);
			return (kept != null) ? kept.retryCalls() : 0;
		});
	}

	@Override
	public void retryFailed(String name, Position position, Cause cause, Deadline deadline) {
		with(name, deadline, (letters) -> letters.computeIfPresent(position,
				(key, kept) -> kept.retrying() ? kept.failedAgain(cause) : kept) != null);
	}

	@Override
	public void retrySucceeded(String name, Position position, Deadline deadline) {
		with(name, deadline, (letters) -> letters.keySet().remove(position));
	}

	@Override
	public boolean discard(String name, long sequence, Deadline deadline) {
		return with(name, deadline,
				(letters) -> letters.keySet().removeIf((position) -> position.sequence() == sequence));
	}

	int count(String name) {
		return this.byListener.getOrDefault(name, Map.of()).size();
	}

	List<RetryRequest> retries(String name) {
		return this.byListener.getOrDefault(name, Map.of())
			.values()
			.stream()
			.filter(Kept::retrying)
			.map((kept) -> new RetryRequest(kept.position(), kept.keyHash()))
			.toList();
	}

	void deleteAll(String name) {
		this.byListener.remove(name);
	}

	private <T> T with(String name, Deadline deadline, Function<Map<Position, Kept>, T> action) {
		synchronized (this.positions) {
			this.log.requireUsable(deadline);
			Map<Position, Kept> letters = this.byListener.computeIfAbsent(name, (key) -> new TreeMap<>(LOG_ORDER));
			T result = action.apply(letters);
			if (letters.isEmpty()) {
				this.byListener.remove(name);
			}
			return result;
		}
	}

	private record Kept(Position position, Copy copy, long keyHash, Instant failedAt, boolean retrying,
			int retryCalls) {

		Summary summary() {
			return new Summary(this.position, this.copy.message().channel(), this.copy.attempts(),
					this.copy.cause().type(), this.failedAt, this.retrying);
		}

		Kept retried(int calls) {
			return new Kept(this.position, this.copy, this.keyHash, this.failedAt, true, calls);
		}

		Kept failedAgain(Cause cause) {
			return new Kept(this.position,
					new Copy(this.copy.message(), this.copy.timestamp(), this.copy.attempts() + 1, cause), this.keyHash,
					Instant.now(), false, 0);
		}

	}

}
