package dev.fastbus.actuate;

import java.time.Instant;
import java.util.List;
import java.util.Map;

import dev.fastbus.receive.ListenerDescription;
import dev.fastbus.receive.ListenerDescription.PartitionDescription;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.actuate.endpoint.OperationResponseBody;

/**
 * The answer of the {@code fastbus} endpoint. It holds no payload or header.
 *
 * @param name the bus's name
 * @param buses the names of all the application's buses
 * @param mode the default mode
 * @param channels the modes of channel patterns
 * @param queues each available mode's queue
 * @param spool the spool, if there is one
 * @param log the log's range, if it is known
 * @param reader the live reader
 * @param listeners the subscriptions that lag most
 * @param durableListeners the bus's durable listeners, or this instance's if the store
 * can't be asked
 * @param members the instances on the bus, unless the store can't be asked
 */
public record BusDescriptor(String name, List<String> buses, String mode, List<ChannelRule> channels,
		Map<String, Queue> queues, @Nullable Spool spool, @Nullable Log log, Reader reader, List<Listener> listeners,
		List<Durable> durableListeners, @Nullable List<Member> members) implements OperationResponseBody {

	/** The mode of some channels. */
	public record ChannelRule(String pattern, String mode) {
	}

	/** The messages of one mode that have no outcome yet. */
	public record Queue(long pending, long bytes, long oldestAgeMillis, boolean failing,
			@Nullable Failure lastFailure) {
	}

	/** The files of {@code store-and-forward}. */
	public record Spool(long bytes, long maxBytes, long orphanedBytes, boolean paused, @Nullable String diskFailure,
			List<String> damagedFiles, Map<String, String> refusedSlots) {
	}

	/** The log retains the sequences after the floor, through the head. */
	public record Log(long floor, long head, boolean current) {
	}

	/** The one reader that serves all subscriptions. */
	public record Reader(String state, int subscriptions, @Nullable Failure lastFailure) {
	}

	/** A listener or another subscription. */
	public record Listener(String name, String pattern, long sequence, long lag) {
	}

	/**
	 * A durable listener.
	 *
	 * @param name its name
	 * @param pattern its pattern
	 * @param state its state on this instance, or {@code undeclared}
	 * @param sequence the saved sequence of its slowest partition
	 * @param lag the log entries after that, if known
	 * @param lastFailure the last call that threw on this instance
	 * @param shared what all instances see, unless the store can't be asked
	 */
	public record Durable(String name, String pattern, String state, long sequence, @Nullable Long lag,
			@Nullable Failure lastFailure, @Nullable Shared shared) {
	}

	/**
	 * A durable listener as the store has it. {@link ListenerDescription} explains it.
	 */
	public record Shared(boolean paused, long lagMillis, boolean overtaken, @Nullable String failure,
			List<String> instances, int declaredPartitions, List<PartitionDescription> partitions, int deadLetterCount,
			List<DeadLetter> deadLetters) {
	}

	/** A dead letter, with only the class of its last exception. */
	public record DeadLetter(long sequence, String channel, int attempts, String error, Instant failedAt,
			boolean retrying) {
	}

	/** A member of the cluster. */
	public record Member(String id, String application, String version, String host, Instant startedAt, long lag,
			boolean self) {
	}

	/** A failure, which may be over. */
	public record Failure(Instant time, @Nullable String message) {
	}

}
