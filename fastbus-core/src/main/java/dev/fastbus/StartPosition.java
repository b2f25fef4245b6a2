package dev.fastbus;

import java.time.Instant;
import java.util.Objects;
import java.util.Optional;

import org.jspecify.annotations.Nullable;

/**
 * Where in the log to start reading.
 */
public final class StartPosition {

	private static final StartPosition NOW = new StartPosition("now", null, null);

	private static final StartPosition EARLIEST = new StartPosition("earliest", null, null);

	private final String kind;

	private final @Nullable Position position;

	private final @Nullable Instant time;

	private StartPosition(String kind, @Nullable Position position, @Nullable Instant time) {
		this.kind = kind;
		this.position = position;
		this.time = time;
	}

	/**
	 * Starts after the last entry stored so far.
	 * @return the start
	 */
	public static StartPosition now() {
		return NOW;
	}

	/**
	 * Starts at the oldest entry that the log retains. What was trimmed before is no gap.
	 * @return the start
	 */
	public static StartPosition earliest() {
		return EARLIEST;
	}

	/**
	 * Resumes after a position. If the log no longer continues from there, a {@link Gap}
	 * comes first.
	 * @param position that of the last entry already handled
	 * @return the start
	 */
	public static StartPosition after(Position position) {
		return new StartPosition("after", Arguments.notNull(position, "position"), null);
	}

	/**
	 * Starts at the first entry stored at or after a time. If retention has removed such
	 * entries, a {@link Gap} comes first.
	 * @param time a time by the database's clock
	 * @return the start
	 */
	public static StartPosition since(Instant time) {
		return new StartPosition("since", null, Arguments.notNull(time, "time"));
	}

	/**
	 * Returns the argument of {@link #after}.
	 * @return the position, or nothing for any other start
	 */
	public Optional<Position> position() {
		return Optional.ofNullable(this.position);
	}

	/**
	 * Returns the argument of {@link #since}.
	 * @return the time, or nothing for any other start
	 */
	public Optional<Instant> time() {
		return Optional.ofNullable(this.time);
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof StartPosition that && this.kind.equals(that.kind)
				&& Objects.equals(this.position, that.position) && Objects.equals(this.time, that.time);
	}

	@Override
	public int hashCode() {
		return Objects.hash(this.kind, this.position, this.time);
	}

	@Override
	public String toString() {
		Object argument = (this.position != null) ? this.position : this.time;
		return this.kind + "(" + Objects.toString(argument, "") + ")";
	}

}
