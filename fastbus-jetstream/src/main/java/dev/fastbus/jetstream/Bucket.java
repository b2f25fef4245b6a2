package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;

import dev.fastbus.jetstream.RemoteStream.Stored;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Ids;
import org.jspecify.annotations.Nullable;

/**
 * A key-value bucket, read and changed by compare-and-set. An empty value counts as none.
 */
final class Bucket {

	private static final Backoff CONFLICT_BACKOFF = new Backoff(Duration.ofMillis(1), Duration.ofMillis(50));

	private static final byte[] NONE = {};

	private final RemoteStream stream;

	private final Names names;

	private final News news;

	Bucket(RemoteStream stream, Names names, News news) {
		this.news = news;
		this.stream = stream;
		this.names = names;
	}

	long capacity() {
		return this.stream.capacity();
	}

	/** Returns a value that may be out of date. */
	<T> @Nullable T read(String key, Format<T> format, Deadline deadline) {
		return change(key, format, deadline, (Slot<T> slot) -> slot.get()).orElse(null);
	}

	/** Returns the current value. That takes writing it again. */
	<T> @Nullable T readCurrent(String key, Format<T> format, Deadline deadline) {
		return change(key, format, deadline, (Slot<T> slot) -> slot.confirm().get()).orElse(null);
	}

	/**
	 * Changes a value atomically. What changes nothing is a {@link #read}.
	 * @param change may replace or alter the slot's value, and is run again if another
	 * change came first
	 * @return the result of its last run
	 */
	<T, R> R change(String key, Format<T> format, Deadline deadline, Function<Slot<T>, R> change) {
		return change(key, format, deadline, change, () -> {
		});
	}

	/** Changes a value that many change often. */
	<T, R> R changeInTurn(String key, Format<T> format, Deadline deadline, Function<Slot<T>, R> change) {
		WriteQueue queue = this.news.queue(key);
		return queue.inTurn(deadline, () -> change(key, format, deadline, change, () -> queue.lost(deadline)));
	}

	private <T, R> R change(String key, Format<T> format, Deadline deadline, Function<Slot<T>, R> change,
			Runnable onConflict) {
		String subject = this.names.key(key);
		for (int conflicts = 1;; conflicts++) {
			Stored stored = this.stream.fetchLast(subject, deadline);
			byte[] before = (stored != null) ? stored.bytes() : NONE;
			Slot<T> slot = new Slot<>((before.length > 0) ? format.fromBytes(before) : null);
			R result = change.apply(slot);
			byte[] after = (slot.value != null) ? format.toBytes(slot.value) : NONE;
			if ((!slot.confirming && Arrays.equals(before, after))
					|| replace(subject, (stored != null) ? stored.offset() : 0, after, deadline)) {
				return result;
			}
			onConflict.run();
			Failures.pause(CONFLICT_BACKOFF.after(conflicts), deadline);
		}
	}

	<T> void put(String key, Format<T> format, @Nullable T value, Deadline deadline) {
		change(key, format, deadline, (slot) -> slot.set(value));
	}

	private boolean replace(String subject, long revision, byte[] value, Deadline deadline) {
		long written = this.stream.append(subject, -1, revision, value, deadline);
		if (value.length == 0) {
			this.stream.purge(subject, written, deadline);
		}
		return written > 0;
	}

	/** Removes a key, unless it has been written since. */
	void remove(Stored stored, Deadline deadline) {
		this.stream.purge(stored.subject(), stored.offset(), deadline);
	}

	/** Removes the keys of a filter that were last written at or before a revision. */
	void removeAll(String filter, long revision, Deadline deadline) {
		this.stream.purge(this.names.key(filter), revision, deadline);
	}

	long size(Deadline deadline) {
		return this.stream.state(deadline).number("bytes");
	}

	long lastRevision(Deadline deadline) {
		return this.stream.last(deadline);
	}

	/** Returns the key of a filter that was written soonest after a revision. */
	@Nullable Stored next(String filter, long revision, Deadline deadline) {
		return this.stream.fetchNext(this.names.key(filter), revision + 1, deadline);
	}

	/** Lists what follows a prefix in the keys that have it. */
	List<String> list(String prefix, Deadline deadline) {
		String start = this.names.key(prefix);
		return this.stream.subjects(start + "*", deadline)
			.stream()
			.map((subject) -> subject.substring(start.length()))
			.toList();
	}

	/** Returns a time that the server's clock showed during the call. */
	Instant readClock(Deadline deadline) {
		String mark = Ids.fresh().toString();
		String replaced = change("clock", Format.TEXT, deadline, (slot) -> {
			String old = slot.get().orElse("");
			slot.set(mark);
			return old;
		});
		Stored stored = this.stream.fetchLast(this.names.key("clock"), deadline);
		if (stored == null || Format.TEXT.fromBytes(stored.bytes()).equals(replaced)) {
			throw Failures.unsent("the stream " + this.stream.name() + " is changing its leader");
		}
		return Instant.parse(stored.time());
	}

	/**
	 * How one kind of value is stored.
	 *
	 * @param <T> the type of the value
	 * @param writer encodes it
	 * @param reader decodes it
	 */
	record Format<T>(BiConsumer<T, Encoder> writer, Function<Decoder, T> reader) {

		static final Format<String> TEXT = new Format<>((text, out) -> out.text(text), Decoder::text);

		byte[] toBytes(T value) {
			Encoder out = Encoder.versioned();
			this.writer.accept(value, out);
			return out.toBytes();
		}

		T fromBytes(byte[] bytes) {
			return this.reader.apply(Decoder.versioned(bytes));
		}

	}

	/**
	 * Holds a key's value during a change.
	 *
	 * @param <T> the type of the value
	 */
	static final class Slot<T> {

		private @Nullable T value;

		private boolean confirming;

		private Slot(@Nullable T value) {
			this.value = value;
		}

		/** Has the value written even if it is unchanged, which proves it current. */
		Slot<T> confirm() {
			this.confirming = true;
			return this;
		}

		Optional<T> get() {
			return Optional.ofNullable(this.value);
		}

		/** Returns the value, after setting one if there is none. */
		T orSet(Supplier<T> initial) {
			if (this.value == null) {
				this.value = initial.get();
			}
			return this.value;
		}

		/** Returns whether there was a value. */
		boolean set(@Nullable T value) {
			boolean had = this.value != null;
			this.value = value;
			return had;
		}

	}

}
