package dev.fastbus.receive;

import java.time.Duration;
import java.util.List;

import dev.fastbus.Gap;
import dev.fastbus.store.DeadLetterStore.Summary;
import org.jspecify.annotations.Nullable;

/**
 * What an operator may see of a durable listener. Nothing in it quotes a payload, a key
 * or an exception's message.
 *
 * @param name its name
 * @param pattern its pattern
 * @param paused whether an operator has paused it
 * @param sequence the lowest saved sequence of a partition
 * @param lag the log entries, on all channels, between there and the head
 * @param lagTime how long ago the first of them was stored
 * @param overtaken whether retention has removed some of them
 * @param failure why a partition stopped, if one did
 * @param declaredPartitions how many partitions it is to have
 * @param instances the running instances that declare it, except those of 0.1.0
 * @param partitions its partitions, by number
 * @param deadLetterCount how many dead letters it has
 * @param deadLetters the oldest of them
 */
public record ListenerDescription(String name, String pattern, boolean paused, long sequence, long lag,
		Duration lagTime, boolean overtaken, @Nullable String failure, int declaredPartitions, List<String> instances,
		List<PartitionDescription> partitions, int deadLetterCount, List<Summary> deadLetters) {

	/**
	 * One partition.
	 *
	 * @param number its number
	 * @param owner the instance that runs it, if any
	 * @param sequence its saved sequence
	 * @param lag the log entries between there and the head
	 * @param crashes how many owners have vanished there
	 * @param gap the reason of a gap at which it waits for the other partitions
	 * @param failure why it stopped, if it did
	 * @param failedSequence what to give {@link ListenerOperations#skip} to pass the
	 * failure
	 */
	public record PartitionDescription(int number, @Nullable String owner, long sequence, long lag, int crashes,
			Gap.@Nullable Reason gap, @Nullable String failure, @Nullable Long failedSequence) {
	}

}
