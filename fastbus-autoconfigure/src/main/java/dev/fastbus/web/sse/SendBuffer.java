package dev.fastbus.web.sse;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

import jakarta.servlet.ServletOutputStream;

/**
 * The bytes on their way to one client. It never blocks, and its owner does the locking.
 */
final class SendBuffer implements Connection.Buffer {

	// A container copies whatever it cannot send at once, so it gets a little at a time.
	private static final int CHUNK = 16 * 1024;

	private final ServletOutputStream out;

	private final Deque<ByteBuffer> queue = new ArrayDeque<>();

	private long size;

	private boolean writable;

	private boolean unflushed;

	private long lastWrite = System.nanoTime();

	SendBuffer(ServletOutputStream out) {
		this.out = out;
	}

	@Override
	public void add(Event event) {
		this.queue.add(ByteBuffer.wrap(event.bytes()));
		this.size += event.bytes().length;
	}

	/**
	 * Hands a few bytes to the container before the output turns non-blocking. They reach
	 * the client even if the response ends before the first callback.
	 * @param bytes fewer than the container buffers
	 * @throws IOException if the client has gone
	 */
	void writeAhead(byte[] bytes) throws IOException {
		this.out.write(bytes);
		this.unflushed = true;
	}

	void clear() {
		this.queue.clear();
		this.size = 0;
	}

	@Override
	public long size() {
		return this.size;
	}

	void writePossible() {
		this.writable = true;
	}

	/**
	 * Writes as much as the container takes.
	 * @return whether everything has left; if not, the container will call back
	 * @throws IOException if the client has gone
	 */
	boolean drain() throws IOException {
		// After one refusal the output is the container's until it calls back.
		while (this.writable && this.out.isReady()) {
			ByteBuffer next = this.queue.peek();
			if (next != null) {
				write(next);
			}
			else if (this.unflushed) {
				this.unflushed = false;
				this.out.flush();
			}
			else {
				return true;
			}
		}
		this.writable = false;
		return false;
	}

	@Override
	public boolean isDrained() {
		return this.writable && this.queue.isEmpty();
	}

	boolean hasStalledFor(Duration time) {
		return !this.writable && System.nanoTime() - this.lastWrite >= time.toNanos();
	}

	@SuppressWarnings("ByteBufferBackingArray") // add() wraps whole arrays
	private void write(ByteBuffer bytes) throws IOException {
		int length = Math.min(bytes.remaining(), CHUNK);
		this.out.write(bytes.array(), bytes.position(), length);
		if (!bytes.position(bytes.position() + length).hasRemaining()) {
			this.queue.poll();
		}
		this.size -= length;
		this.unflushed = true;
		this.lastWrite = System.nanoTime();
	}

}
