package dev.fastbus.receive;

import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.StoredBatch;
import org.jspecify.annotations.Nullable;

/**
 * A batch in memory, indexed so that a pattern is matched once per distinct channel. Its
 * owner can {@link #release()} the messages while a cursor is part-way through, so a
 * blocked handler pins one message, not a batch.
 */
final class IndexedBatch {

	// Rough heap costs of the index.
	private static final int BATCH_OVERHEAD = 512;

	private static final int CHANNEL_OVERHEAD = 64;

	private final long firstSequence;

	private final Position end;

	private final Instant timestamp;

	private final @Nullable LossNotice notice;

	private final BatchChannels channels;

	private final long read;

	private final long weight;

	// By the number of partitions, so that all of a listener's cursors hash a key once.
	private final Map<Integer, Routing> routings = new ConcurrentHashMap<>(0);

	private volatile @Nullable List<LogMessage> messages;

	IndexedBatch(StoredBatch stored) {
		this(stored, Long.MAX_VALUE);
	}

	/**
	 * Indexes a batch of the live reader's.
	 * @param stored the batch
	 * @param read the number of the {@link Interests.Fetch} that brought it
	 */
	IndexedBatch(StoredBatch stored, long read) {
		this.read = read;
		this.firstSequence = stored.firstSequence();
		this.end = stored.end();
		this.timestamp = stored.timestamp();
		this.notice = stored.notice();
		this.messages = stored.messages();
		this.channels = new BatchChannels(stored.messages());
		long weight = BATCH_OVERHEAD;
		if (!this.channels.names().isEmpty()) {
			for (LogMessage message : stored.messages()) {
				weight += Integer.BYTES + (message.isOmitted() ? Integer.BYTES : message.weight());
			}
		}
		if (this.notice != null) {
			for (String channel : this.notice.channels()) {
				weight += CHANNEL_OVERHEAD + LogMessage.weight(channel);
			}
		}
		this.weight = weight + (long) CHANNEL_OVERHEAD * this.channels.names().size();
	}

	long firstSequence() {
		return this.firstSequence;
	}

	Position end() {
		return this.end;
	}

	Instant timestamp() {
		return this.timestamp;
	}

	long weight() {
		return this.weight;
	}

	boolean isNotice() {
		return this.notice != null;
	}

	@Nullable LossNotice notice() {
		return this.notice;
	}

	Set<String> channels() {
		return this.channels.names();
	}

	/**
	 * Tells whether the batch has all the messages that an interest wants of it.
	 * @param interest the interest
	 * @return {@code false} if some were left out before it began
	 */
	boolean serves(Interests.Interest interest) {
		return this.channels.isComplete() || this.read >= interest.firstRead();
	}

	boolean contains(Position position) {
		return position.batchId() == this.end.batchId() && position.sequence() >= this.firstSequence
				&& position.sequence() <= this.end.sequence();
	}

	boolean concerns(ChannelPattern pattern) {
		return (this.notice != null) ? this.notice.concerns(pattern) : !placesOf(pattern).isEmpty();
	}

	/**
	 * Tells whether a partition's cursor has to look at the batch, if its pattern does.
	 * @param selection the partition
	 * @return {@code false} if no message's key belongs to it
	 */
	boolean mayConcernPartition(Selection selection) {
		Routing routing = routing(selection);
		return (routing != null) ? routing.used().get(selection.partition()) : isNotice() || !channels().isEmpty();
	}

	// Null if there is only one partition, or no message in memory.
	private @Nullable Routing routing(Selection selection) {
		List<LogMessage> messages = this.messages;
		return (messages != null && selection.isPartitioned() && !channels().isEmpty()) ? this.routings
			.computeIfAbsent(selection.partitions(), (partitions) -> Routing.of(messages, partitions)) : null;
	}

	BitSet placesOf(ChannelPattern pattern) {
		return this.channels.placesOf(pattern);
	}

	/**
	 * Finds the next of some messages that belongs to a partition. Once the batch is
	 * released, it may be another partition's.
	 * @param selection the partition
	 * @param places a result of {@link #placesOf}
	 * @param from the first index to try
	 * @return its index, or -1
	 */
	int next(Selection selection, BitSet places, int from) {
		int index = places.nextSetBit(from);
		Routing routing = (index >= 0) ? routing(selection) : null;
		while (routing != null && index >= 0 && routing.partitionOf()[index] != selection.partition()) {
			index = places.nextSetBit(index + 1);
		}
		return index;
	}

	/**
	 * Returns a message.
	 * @param index its place in the batch
	 * @return the message, or {@code null} once the batch is released
	 */
	@Nullable LogMessage message(int index) {
		List<LogMessage> messages = this.messages;
		return (messages != null) ? messages.get(index) : null;
	}

	void release() {
		this.messages = null;
		this.channels.dropIndex();
	}

	@SuppressWarnings("ArrayRecordComponent")
	private record Routing(short[] partitionOf, BitSet used) {

		static Routing of(List<LogMessage> messages, int partitions) {
			Routing routing = new Routing(new short[messages.size()], new BitSet());
			int index = 0;
			for (LogMessage message : messages) {
				if (!message.isOmitted()) {
					int partition = Keys.partition(Keys.hash(message), partitions);
					routing.partitionOf[index] = (short) partition;
					routing.used.set(partition);
				}
				index++;
			}
			return routing;
		}

	}

}
