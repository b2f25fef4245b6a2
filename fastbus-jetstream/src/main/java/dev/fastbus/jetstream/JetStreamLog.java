package dev.fastbus.jetstream;

import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ConnectionMonitor;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;

/**
 * The {@link MessageLog} on a stream.
 *
 * @param monitor refuses calls until start-up has succeeded
 * @param records the stream
 * @param appends writes to it
 * @param reads reads it
 * @param hints those who watch
 * @param firstHead completes when start-up has succeeded
 */
record JetStreamLog(ConnectionMonitor monitor, RecordLog records, Appends appends, Reads reads,
		Map<Object, Runnable> hints, CompletableFuture<Position> firstHead) implements MessageLog {

	@Override
	public long capacity() {
		return this.appends.capacity();
	}

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		this.monitor.requireReady();
		return this.appends.append(append, deadline);
	}

	@Override
	public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		this.monitor.requireReady();
		return this.appends.fence(writer, generation, permanent, deadline);
	}

	@Override
	public Page read(Read read, Deadline deadline) {
		this.monitor.requireReady();
		return this.reads.read(read, deadline);
	}

	@Override
	public LogRange range(Deadline deadline) {
		this.monitor.requireReady();
		return this.records.tip(deadline).header().range();
	}

	@Override
	public Seek seek(Instant time, Deadline deadline) {
		this.monitor.requireReady();
		return this.reads.seek(time, deadline);
	}

	@Override
	public Watch watch(Runnable hint) {
		Object registration = new Object();
		this.hints.put(registration, hint);
		return () -> this.hints.remove(registration);
	}

	@Override
	public CompletionStage<Position> ready() {
		return this.firstHead.minimalCompletionStage();
	}

}
