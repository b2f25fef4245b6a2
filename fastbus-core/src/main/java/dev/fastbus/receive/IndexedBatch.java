package dev.fastbus.receive;

import java.time.Instant;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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

	private final Map<String, Integer> channels = new HashMap<>();

	private final int[] channelOf;

	private final long weight;

	// By the number of partitions, so that all of a listener's cursors hash a key once.
	private final Map<Integer, Routing> routings = new ConcurrentHashMap<>(0);

	private volatile @Nullable List<LogMessage> messages;

	IndexedBatch(StoredBatch stored) {
		this.firstSequence = stored.firstSequence();
		this.end = stored.end();
		this.timestamp = stored.timestamp();
		this.notice = stored.notice();
		this.messages = stored.messages();
		this.channelOf = new int[stored.messages().size()];
		long weight = BATCH_OVERHEAD + (long) Integer.BYTES * this.channelOf.length;
		int index = 0;
		for (LogMessage message : stored.messages()) {
			Integer channel = this.channels.get(message.channel());
			if (channel == null) {
				channel = this.channels.size();
				this.channels.put(message.channel(), channel);
			}
			this.channelOf[index++] = channel;
			weight += message.weight();
		}
		if (this.notice != null) {
			for (String channel : this.notice.channels()) {
				weight += CHANNEL_OVERHEAD + LogMessage.weight(channel);
			}
		}
		this.weight = weight + (long) CHANNEL_OVERHEAD * this.channels.size();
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

	boolean contains(Position position) {
		return position.batchId() == this.end.batchId() && position.sequence() >= this.firstSequence
				&& position.sequence() <= this.end.sequence();
	}

	boolean concerns(ChannelPattern pattern) {
		return (this.notice != null) ? this.notice.concerns(pattern) : !matchingChannels(pattern).isEmpty();
	}

	/**
	 * Tells whether a partition's cursor has to look at the batch, if its pattern does.
	 * @param selection the partition
	 * @return {@code false} if no message's key belongs to it
	 */
	boolean mayConcernPartition(Selection selection) {
		Routing routing = isNotice() ? null : routing(selection);
		return routing == null || routing.used().get(selection.partition());
	}

	// Null if there is only one partition, or the batch is released.
	private @Nullable Routing routing(Selection selection) {
		List<LogMessage> messages = this.messages;
		return (messages != null && selection.isPartitioned()) ? this.routings.computeIfAbsent(selection.partitions(),
				(partitions) -> Routing.of(messages, partitions)) : null;
	}

	BitSet matchingChannels(ChannelPattern pattern) {
		BitSet matching = new BitSet();
		if (pattern.isLiteral()) {
			Integer channel = this.channels.get(pattern.toString());
			if (channel != null) {
				matching.set(channel);
			}
			return matching;
		}
		this.channels.forEach((name, channel) -> matching.set(channel, pattern.matches(name)));
		return matching;
	}

	/**
	 * Finds the next message of a partition on one of some channels. Once the batch is
	 * released, it may be another partition's.
	 * @param selection the partition
	 * @param channels a result of {@link #matchingChannels}
	 * @param from the first index to try
	 * @return its index, or -1
	 */
	int next(Selection selection, BitSet channels, int from) {
		if (!channels.isEmpty()) {
			Routing routing = routing(selection);
			for (int index = from; index < this.channelOf.length; index++) {
				if (channels.get(this.channelOf[index])
						&& (routing == null || routing.partitionOf()[index] == selection.partition())) {
					return index;
				}
			}
		}
		return -1;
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
	}

	@SuppressWarnings("ArrayRecordComponent")
	private record Routing(short[] partitionOf, BitSet used) {

		static Routing of(List<LogMessage> messages, int partitions) {
			Routing routing = new Routing(new short[messages.size()], new BitSet());
			int index = 0;
			for (LogMessage message : messages) {
				int partition = Keys.partition(Keys.hash(message), partitions);
				routing.partitionOf[index++] = (short) partition;
				routing.used.set(partition);
			}
			return routing;
		}

	}

}
