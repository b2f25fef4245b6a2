package dev.fastbus.memory;

import java.util.ArrayList;
import java.util.List;

import dev.fastbus.FastbusException;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.receive.MessageFactory;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.StoredBatch;

/**
 * Remembers what a log stores, apart from the log, so that a provoked gap erases none of
 * it.
 */
public final class SentMessages {

	private final long maxBytes;

	private final List<StoredBatch> batches = new ArrayList<>();

	private long bytes;

	SentMessages(long maxBytes) {
		this.maxBytes = maxBytes;
	}

	synchronized void add(StoredBatch batch) {
		this.bytes += batch.size();
		if (this.bytes > this.maxBytes) {
			this.batches.clear();
		}
		else {
			this.batches.add(batch);
		}
	}

	public synchronized void clear() {
		this.batches.clear();
		this.bytes = 0;
	}

	public synchronized List<ReceivedMessage> list(ChannelPattern pattern, MessageFactory factory) {
		if (this.bytes > this.maxBytes) {
			throw new FastbusException("Cannot list what was sent: it took " + this.bytes
					+ " bytes. Call reset() between tests, or raise fastbus.memory.max-size.");
		}
		List<ReceivedMessage> messages = new ArrayList<>();
		for (StoredBatch batch : this.batches) {
			long sequence = batch.firstSequence();
			for (LogMessage message : batch.messages()) {
				if (pattern.matches(message.channel())) {
					messages.add(factory.of(message, batch.positionOf(sequence), batch.timestamp()));
				}
				sequence++;
			}
		}
		return List.copyOf(messages);
	}

}
