package dev.fastbus.jetstream;

import java.util.Objects;

import dev.fastbus.Position;
import dev.fastbus.store.AppendResult.Stored;
import org.jspecify.annotations.Nullable;

/**
 * What the log remembers of a writer.
 *
 * @param generation that of its last fence
 * @param permanent whether it is never forgotten
 * @param lastStored its last batch, if it has one
 */
record WriterState(long generation, boolean permanent, @Nullable Stored lastStored) {

	static final WriterState NEW = new WriterState(0, false, null);

	private static final Stored NOTHING = new Stored(0, 0, Position.of(0, 0));

	/** Combines two states of one writer, in either order. */
	WriterState merge(WriterState other) {
		return new WriterState(Math.max(this.generation, other.generation), this.permanent || other.permanent,
				(lastTicket() >= other.lastTicket()) ? this.lastStored : other.lastStored);
	}

	long lastTicket() {
		return (this.lastStored != null) ? this.lastStored.lastTicket() : 0;
	}

	/** Always takes the same number of bytes. */
	void write(Encoder out) {
		Stored stored = Objects.requireNonNullElse(this.lastStored, NOTHING);
		out.number(this.generation).flag(this.permanent);
		out.number(stored.firstTicket()).number(stored.lastTicket()).position(stored.first());
	}

	static WriterState read(Decoder in) {
		long generation = in.number();
		boolean permanent = in.flag();
		Stored stored = new Stored(in.number(), in.number(), in.position());
		return new WriterState(generation, permanent, stored.equals(NOTHING) ? null : stored);
	}

}
