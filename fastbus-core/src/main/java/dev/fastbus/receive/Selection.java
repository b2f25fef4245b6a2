package dev.fastbus.receive;

import dev.fastbus.BatchHandler;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.store.ChannelPattern;

/**
 * The messages that a cursor delivers, and how many at a time.
 *
 * @param pattern their channels
 * @param losses the channels on which a sender's loss is a gap
 * @param partition the partition that their keys belong to
 * @param partitions how many partitions there are
 * @param batchSize the most for one call
 */
record Selection(ChannelPattern pattern, ChannelPattern losses, int partition, int partitions, int batchSize) {

	Selection(ChannelPattern pattern, int partition, int partitions, int batchSize) {
		this(pattern, pattern, partition, partitions, batchSize);
	}

	static Selection all(ChannelPattern pattern, int batchSize) {
		return new Selection(pattern, 0, 1, batchSize);
	}

	static int batchSizeOf(BroadcastHandler handler) {
		int size = (handler instanceof BatchHandler batches) ? batches.batchSize() : 1;
		if (size < 1 || size > BatchHandler.MAX_BATCH_SIZE) {
			throw new IllegalArgumentException(
					"The batch size must be from 1 to " + BatchHandler.MAX_BATCH_SIZE + ", not " + size);
		}
		return size;
	}

	/** Keeps the gaps, and delivers only some of the messages. */
	Selection narrowedTo(ChannelPattern messages) {
		return new Selection(messages, this.losses, this.partition, this.partitions, this.batchSize);
	}

	boolean isPartitioned() {
		return this.partitions > 1;
	}

}
