package dev.fastbus.campaign.history;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;

/**
 * An append-only file of events. It is mapped into memory, so what is recorded is in the
 * kernel's hands at once and survives {@code kill -9}. An event that continues the last
 * one only raises its count.
 */
public final class Journal {

	private static final List<Event.Kind> KINDS = List.of(Event.Kind.values());

	private static final int RECORD = 32;

	// A record exists once its count, which is written last, isn't 0.
	private static final int COUNT = 28;

	private static final int CHUNK = RECORD * 4096;

	private final Path file;

	private ByteBuffer chunk = ByteBuffer.allocate(0);

	private long mapped;

	private @Nullable Event last;

	public Journal(Path file) {
		this.file = file;
	}

	public synchronized void record(Event event) {
		Event last = this.last;
		if (last != null && last.isContinuedBy(event)) {
			this.last = new Event(last.kind(), last.id(), last.sequence(), last.batch(), last.count() + event.count());
			this.chunk.putInt(this.chunk.position() - RECORD + COUNT, this.last.count());
			return;
		}
		if (!this.chunk.hasRemaining()) {
			mapNextChunk();
		}
		this.chunk.putLong(event.id()).putLong(event.sequence()).putLong(event.batch());
		this.chunk.putInt(KINDS.indexOf(event.kind()));
		VarHandle.storeStoreFence();
		this.chunk.putInt(event.count());
		this.last = event;
	}

	private void mapNextChunk() {
		try (FileChannel channel = FileChannel.open(this.file, StandardOpenOption.CREATE, StandardOpenOption.READ,
				StandardOpenOption.WRITE)) {
			this.chunk = channel.map(FileChannel.MapMode.READ_WRITE, this.mapped, CHUNK);
			this.mapped += CHUNK;
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	public static List<Event> read(Path file) throws IOException {
		List<Event> events = new ArrayList<>();
		ByteBuffer bytes = ByteBuffer.wrap(Files.exists(file) ? Files.readAllBytes(file) : new byte[0]);
		while (bytes.remaining() >= RECORD && bytes.getInt(bytes.position() + COUNT) != 0) {
			long id = bytes.getLong();
			long sequence = bytes.getLong();
			long batch = bytes.getLong();
			events.add(new Event(KINDS.get(bytes.getInt()), id, sequence, batch, bytes.getInt()));
		}
		return events;
	}

}
