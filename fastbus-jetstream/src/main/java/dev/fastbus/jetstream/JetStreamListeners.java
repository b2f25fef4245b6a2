package dev.fastbus.jetstream;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.ListenerState;
import dev.fastbus.store.ListenerState.Seat;
import dev.fastbus.store.WholeListenerStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Durable listeners, each as one value of the bucket.
 */
final class JetStreamListeners extends WholeListenerStore {

	private static final String PREFIX = "listener.";

	// Every partition may have stopped, and all must fit one value.
	private static final int MAX_FAILURE_LENGTH = 400;

	private static final Format<ListenerState> FORMAT = new Format<>(JetStreamListeners::write,
			JetStreamListeners::read);

	private final Bucket bucket;

	private final ServerClock clock;

	private final Reads reads;

	private final JetStreamDeadLetters deadLetters;

	JetStreamListeners(Bucket bucket, ServerClock clock, Reads reads) {
		this.bucket = bucket;
		this.clock = clock;
		this.reads = reads;
		this.deadLetters = new JetStreamDeadLetters(bucket, clock, this);
	}

	@Override
	public void create(String name, String pattern, Position position, Deadline deadline) {
		this.bucket.change(keyOf(name), FORMAT, deadline,
				(slot) -> slot.orSet(() -> new ListenerState(pattern, position)));
	}

	@Override
	protected <T> Optional<T> change(String name, Deadline deadline, Function<ListenerState, T> change) {
		return this.bucket.changeInTurn(keyOf(name), FORMAT, deadline, (slot) -> slot.get().map(change));
	}

	@Override
	public @Nullable Entry find(String name, Deadline deadline) {
		ListenerState state = this.bucket.read(keyOf(name), FORMAT, deadline);
		return (state != null) ? toEntry(name, state, deadline) : null;
	}

	@Override
	protected Instant now() {
		return this.clock.now();
	}

	@Override
	protected Entry toEntry(String name, ListenerState state, Deadline deadline) {
		List<JetStreamDeadLetters.Kept> letters = this.deadLetters.index(name, deadline);
		return state.toEntry(name, letters.size(),
				letters.stream()
					.filter((kept) -> kept.summary().retrying())
					.map((kept) -> new RetryRequest(kept.summary().position(), kept.keyHash()))
					.toList(),
				now());
	}

	@Override
	public boolean delete(String name, Deadline deadline) {
		this.deadLetters.deleteAll(name, deadline);
		return this.bucket.change(keyOf(name), FORMAT, deadline, (slot) -> slot.set(null));
	}

	@Override
	public List<Entry> list(Deadline deadline) {
		return this.bucket.list(PREFIX, deadline)
			.stream()
			.map(Names::fromToken)
			.sorted()
			.flatMap((name) -> Stream.ofNullable(find(name, deadline)))
			.toList();
	}

	@Override
	public List<Backlog> backlogs(Deadline deadline) {
		return list(deadline).stream()
			.map((entry) -> this.reads.backlog(entry.name(), entry.position(), deadline))
			.toList();
	}

	@Override
	public DeadLetterStore deadLetters() {
		return this.deadLetters;
	}

	private static String keyOf(String name) {
		return PREFIX + Names.toToken(name);
	}

	private static void write(ListenerState state, Encoder out) {
		out.text(state.pattern()).length(state.declared()).flag(state.paused());
		out.list(state.partitions(),
				(each) -> out.length(each.number())
					.position(each.position())
					.id(each.token())
					.optional(each.owner(), out::id)
					.length(each.crashes())
					.optional(each.obstacle(), (obstacle) -> writeObstacle(obstacle, out)));
		out.list(state.seats(),
				(seat) -> out.id(seat.member().id())
					.text(seat.member().label())
					.time(seat.member().since())
					.duration(seat.member().lease())
					.flag(seat.accepting())
					.time(seat.renewedAt()));
	}

	private static ListenerState read(Decoder in) {
		return new ListenerState(in.text(), in.length(), in.flag(),
				in.list(() -> new Partition(in.length(), in.position(), in.id(), in.optional(in::id), false,
						in.length(), in.optional(() -> readObstacle(in)))),
				in.list(() -> new Seat(new Member(in.id(), in.text(), in.time(), in.duration()), in.flag(),
						in.time())));
	}

	private static void writeObstacle(Obstacle obstacle, Encoder out) {
		out.optional(obstacle.end(), out::position);
		out.optional(obstacle.gap(),
				(gap) -> out.text(gap.reason().name()).number(gap.missed().orElse(-1)).position(gap.position()));
		out.optional(obstacle.failure(),
				(failure) -> out.text(failure.substring(0, Math.min(failure.length(), MAX_FAILURE_LENGTH))));
	}

	private static Obstacle readObstacle(Decoder in) {
		return new Obstacle(in.optional(in::position), in.optional(() -> readGap(in)), in.optional(in::text));
	}

	private static Gap readGap(Decoder in) {
		Gap.Reason reason = Gap.Reason.valueOf(in.text());
		long missed = in.number();
		return new Gap(reason, (missed < 0) ? OptionalLong.empty() : OptionalLong.of(missed), in.position());
	}

}
