package dev.fastbus.campaign;

import java.util.List;
import java.util.stream.LongStream;

import dev.fastbus.campaign.check.AuditedLog.Batch;

/**
 * The campaign's own view of a store, and its copy of the log, which retention trims.
 */
interface Audit {

	/** Creates the workers' tables, before any worker runs. */
	void createTables();

	/** Begins to copy the log, once the workers have created it. */
	void watchLog();

	long head();

	List<Batch> batchesAfter(long sequence);

	/**
	 * Returns the sequence of the last message or gap that the durable listener handled.
	 */
	long ledgerHead();

	boolean durableListenerHasPassed(long sequence);

	boolean stagingIsEmpty();

	/** Tells whether the workers' version of fastbus has partitions. */
	boolean hasPartitions();

	List<Long> partitionsOfEachOwner();

	/**
	 * Returns the sequence of the last entry that no time to live can keep from a
	 * receiver.
	 */
	default long lastToArrive() {
		return batchesAfter(head() - 10_000).stream()
			.flatMapToLong((batch) -> LongStream.rangeClosed(batch.first(), batch.last())
				.filter((sequence) -> !batch.mayExpire(sequence)))
			.max()
			.orElse(0);
	}

}
