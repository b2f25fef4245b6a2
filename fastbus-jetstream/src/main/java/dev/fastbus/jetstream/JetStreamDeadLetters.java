package dev.fastbus.jetstream;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Dead letters in the bucket: an index for each listener, and a message and an error for
 * each letter. No change spans keys, so they are written in that order backward, and the
 * position moves last. An owner that is replaced just then leaves a letter for a message
 * that its successor handles again.
 */
final class JetStreamDeadLetters implements DeadLetterStore {

	private static final Comparator<Kept> LOG_ORDER = Comparator
		.comparingLong((Kept kept) -> kept.position().sequence())
		.thenComparingLong((kept) -> kept.position().batchId());

	private static final Format<List<Kept>> INDEX = new Format<>(
			(letters, out) -> out.list(letters, (kept) -> kept.write(out)), (in) -> in.list(() -> Kept.read(in)));

	private static final Format<LogMessage> MESSAGE = new Format<>(
			(message, out) -> out.text(message.channel())
				.bytes(message.payload())
				.headers(message.headers())
				.number(message.origin()),
			(in) -> new LogMessage(in.text(), in.bytes(), in.headers(), LogMessage.NEVER, in.number()));

	private final Bucket bucket;

	private final ServerClock clock;

	private final DurableStore positions;

	JetStreamDeadLetters(Bucket bucket, ServerClock clock, DurableStore positions) {
		this.bucket = bucket;
		this.clock = clock;
		this.positions = positions;
	}

	@Override
	public Added add(Advance advance, Copy copy, long keyHash, int limit, Deadline deadline) {
		String name = advance.lease().name();
		if (!make(new Advance(advance.lease(), advance.partition(), advance.from(), advance.from()), deadline)) {
			return Added.FENCED;
		}
		Kept kept = new Kept(new Summary(advance.to(), copy.message().channel(), copy.attempts(), copy.cause().type(),
				this.clock.now(), false), copy.timestamp(), keyHash, 0);
		if (!insert(kept, limit, new ArrayList<>(index(name, deadline)))) {
			return Added.FULL;
		}
		this.bucket.put(keyOf(name, advance.to(), "message"), MESSAGE, copy.message(), deadline);
		this.bucket.put(keyOf(name, advance.to(), "error"), Format.TEXT, copy.cause().text(), deadline);
		if (!change(name, deadline, (letters) -> insert(kept, limit, letters))) {
			return Added.FULL;
		}
		return make(advance, deadline) ? Added.KEPT : Added.FENCED;
	}

	private boolean make(Advance advance, Deadline deadline) {
		return !this.positions.advance(List.of(advance), deadline).isEmpty();
	}

	private boolean insert(Kept kept, int limit, List<Kept> letters) {
		boolean replaces = letters.removeIf((old) -> old.position().equals(kept.position()));
		// The rest of the room is for letters that grow when a retry fails.
		if (!replaces && (letters.size() >= limit || INDEX.toBytes(letters).length > this.bucket.capacity() * 3 / 4)) {
			return false;
		}
		letters.add(kept);
		letters.sort(LOG_ORDER);
		return true;
	}

	@Override
	public List<Summary> list(String name, int limit, Deadline deadline) {
		return index(name, deadline).stream().limit(limit).map(Kept::summary).toList();
	}

	@Override
	public @Nullable Letter find(String name, Position position, Deadline deadline) {
		for (Kept kept : index(name, deadline)) {
			if (kept.position().equals(position)) {
				LogMessage message = this.bucket.read(keyOf(name, position, "message"), MESSAGE, deadline);
				String error = this.bucket.read(keyOf(name, position, "error"), Format.TEXT, deadline);
				Summary summary = kept.summary();
				return (message == null || error == null) ? null : new Letter(summary,
						new Copy(message, kept.timestamp(), summary.attempts(), new Cause(summary.errorType(), error)));
			}
		}
		return null;
	}

	@Override
	public boolean requestRetry(String name, long sequence, Deadline deadline) {
		return !update(name, (kept) -> kept.position().sequence() == sequence, (kept) -> kept.retried(0), deadline)
			.isEmpty();
	}

	@Override
	public int retryStarted(String name, Position position, Deadline deadline) {
		return update(name, (kept) -> kept.isRetryAt(position), (kept) -> kept.retried(1), deadline).stream()
			.mapToInt(Kept::retryCalls)
			.sum();
	}

	@Override
	public void retryFailed(String name, Position position, Cause cause, Deadline deadline) {
		if (index(name, deadline).stream().anyMatch((kept) -> kept.isRetryAt(position))) {
			this.bucket.put(keyOf(name, position, "error"), Format.TEXT, cause.text(), deadline);
			update(name, (kept) -> kept.isRetryAt(position), (kept) -> kept.failedAgain(cause, this.clock.now()),
					deadline);
		}
	}

	@Override
	public void retrySucceeded(String name, Position position, Deadline deadline) {
		remove(name, position::equals, deadline);
	}

	@Override
	public boolean discard(String name, long sequence, Deadline deadline) {
		return remove(name, (position) -> position.sequence() == sequence, deadline);
	}

	void deleteAll(String name, Deadline deadline) {
		this.bucket.put(indexOf(name), INDEX, null, deadline);
		this.bucket.removeAll(indexOf(name) + ".>", this.bucket.lastRevision(deadline), deadline);
	}

	List<Kept> index(String name, Deadline deadline) {
		return Objects.requireNonNullElse(this.bucket.read(indexOf(name), INDEX, deadline), List.of());
	}

	private boolean remove(String name, Predicate<Position> which, Deadline deadline) {
		long revision = this.bucket.lastRevision(deadline);
		List<Position> removed = change(name, deadline, (letters) -> {
			List<Position> found = letters.stream().map(Kept::position).filter(which).toList();
			letters.removeIf((kept) -> which.test(kept.position()));
			return found;
		});
		removed.forEach((position) -> this.bucket.removeAll(keyOf(name, position, "*"), revision, deadline));
		return !removed.isEmpty();
	}

	/** Returns the letters that it changed, as they are afterwards. */
	private List<Kept> update(String name, Predicate<Kept> which, UnaryOperator<Kept> update, Deadline deadline) {
		return change(name, deadline, (letters) -> {
			List<Kept> updated = new ArrayList<>();
			for (int i = 0; i < letters.size(); i++) {
				if (which.test(letters.get(i))) {
					letters.set(i, update.apply(letters.get(i)));
					updated.add(letters.get(i));
				}
			}
			return updated;
		});
	}

	private <T> T change(String name, Deadline deadline, Function<List<Kept>, T> change) {
		return this.bucket.change(indexOf(name), INDEX, deadline, (slot) -> {
			List<Kept> letters = slot.orSet(ArrayList::new);
			T result = change.apply(letters);
			slot.set(letters.isEmpty() ? null : letters);
			return result;
		});
	}

	private static String indexOf(String name) {
		return "letters." + Names.toToken(name);
	}

	private static String keyOf(String name, Position position, String part) {
		return indexOf(name) + "." + position + "." + part;
	}

	/**
	 * A letter in its listener's index.
	 *
	 * @param summary its state
	 * @param timestamp when the log stored its message
	 * @param keyHash the hash of its message's key
	 * @param retryCalls how many owners have begun the retry that is asked for
	 */
	record Kept(Summary summary, Instant timestamp, long keyHash, int retryCalls) {

		private Position position() {
			return this.summary.position();
		}

		private boolean isRetryAt(Position position) {
			return this.summary.retrying() && position().equals(position);
		}

		private Kept retried(int moreCalls) {
			Summary old = this.summary;
			return new Kept(
					new Summary(old.position(), old.channel(), old.attempts(), old.errorType(), old.failedAt(), true),
					this.timestamp, this.keyHash, this.retryCalls + moreCalls);
		}

		private Kept failedAgain(Cause cause, Instant now) {
			Summary old = this.summary;
			return new Kept(new Summary(old.position(), old.channel(), old.attempts() + 1, cause.type(), now, false),
					this.timestamp, this.keyHash, 0);
		}

		private void write(Encoder out) {
			out.position(position()).text(this.summary.channel()).length(this.summary.attempts());
			out.text(this.summary.errorType()).time(this.summary.failedAt()).flag(this.summary.retrying());
			out.time(this.timestamp).number(this.keyHash).length(this.retryCalls);
		}

		private static Kept read(Decoder in) {
			return new Kept(new Summary(in.position(), in.text(), in.length(), in.text(), in.time(), in.flag()),
					in.time(), in.number(), in.length());
		}

	}

}
