package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;
import java.util.UUID;

import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.jetstream.RemoteStream.Stored;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Finds what the log remembers of a writer. Each writer has a subject, whose last record
 * holds its state, and every append expects that record to be still the last. Before it
 * is trimmed, the state goes to the bucket.
 */
final class Writers {

	private static final String PREFIX = "writer.";

	private static final Format<WriterState> FORMAT = new Format<>(WriterState::write, WriterState::read);

	private static final Duration MEMORY = Duration.ofDays(30);

	private static final int MAX_PURGED = 100;

	private final RemoteStream stream;

	private final Names names;

	private final Bucket bucket;

	// The bucket's writers up to this revision are permanent.
	private volatile long purgedThrough;

	Writers(RemoteStream stream, Names names, Bucket bucket) {
		this.stream = stream;
		this.names = names;
		this.bucket = bucket;
	}

	String subjectOf(UUID writer) {
		return this.names.log(writer.toString());
	}

	/**
	 * Reads a writer's state.
	 * @param tip the offset of a tip that was read before
	 * @param known what this process last knew, which counts even if the server has lost
	 * it
	 */
	Known load(UUID writer, long tip, @Nullable Known known, Deadline deadline) {
		WriterState least = (known != null) ? known.state() : WriterState.NEW;
		Stored last = this.stream.fetchLast(subjectOf(writer), deadline);
		if (last != null) {
			Header header = Header.read(last.bytes());
			if (header != null) {
				return new Known(last.offset(), header.state().merge(least), tip);
			}
		}
		// No append can confirm what the bucket says, so a write to it must.
		WriterState archived = this.bucket.change(PREFIX + writer, FORMAT, deadline,
				(slot) -> slot.confirm().orSet(() -> WriterState.NEW));
		return new Known((last != null) ? last.offset() : 0, archived.merge(least), tip);
	}

	void archive(UUID writer, WriterState state, Deadline deadline) {
		this.bucket.change(PREFIX + writer, FORMAT, deadline,
				(slot) -> slot.set(slot.get().orElse(WriterState.NEW).merge(state)));
	}

	/** Forgets some idle writers, and tells whether more may be left. */
	boolean purge(Instant now, Deadline deadline) {
		for (int i = 0; i < MAX_PURGED; i++) {
			Stored oldest = this.bucket.next(PREFIX + "*", this.purgedThrough, deadline);
			if (oldest == null || Instant.parse(oldest.time()).plus(MEMORY).isAfter(now)) {
				return false;
			}
			if (oldest.bytes().length == 0 || !FORMAT.fromBytes(oldest.bytes()).permanent()) {
				this.bucket.remove(oldest, deadline);
			}
			this.purgedThrough = oldest.offset();
		}
		return true;
	}

	/**
	 * A writer's state, and where it stands.
	 *
	 * @param offset that of the writer's last record, or 0 if it has none
	 * @param state the state
	 * @param asOf an offset after which any further record of the writer lies
	 */
	record Known(long offset, WriterState state, long asOf) {

		/** Tells whether an append after a tip would notice such a record. */
		boolean isCheckableAt(LogRecord tip) {
			return this.offset > 0 || tip.header().floor().offset() <= this.asOf;
		}

	}

}
