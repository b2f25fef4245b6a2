package dev.fastbus.web.sse;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.WriteListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection on the non-blocking output of an asynchronous servlet response.
 */
final class ServletConnection implements Connection, WriteListener, AsyncListener {

	private static final Logger logger = LoggerFactory.getLogger(ServletConnection.class);

	private static final long LOCK_WAIT_SECONDS = 5;

	private static final int MAX_WRITES_AWAITED = 100;

	// How long the container gets to end a broken stream itself.
	private static final long CONTAINER_SECONDS = 2;

	private final ReentrantLock lock = new ReentrantLock();

	private final AtomicBoolean closed = new AtomicBoolean();

	private final AsyncContext context;

	private final SendBuffer buffer;

	private final Listener listener;

	private final ScheduledExecutorService timer;

	private boolean ending;

	ServletConnection(AsyncContext context, Listener listener, ScheduledExecutorService timer) throws IOException {
		this.context = context;
		this.buffer = new SendBuffer(context.getResponse().getOutputStream());
		this.listener = listener;
		this.timer = timer;
	}

	@Override
	public void start(Opening opening) throws IOException {
		this.buffer.writeAhead(opening.bytes());
		this.context.setTimeout(0);
		this.context.addListener(this);
		this.context.getResponse().getOutputStream().setWriteListener(this);
	}

	@Override
	public void update(Change change) {
		try {
			pump((buffer) -> {
				if (!this.ending) {
					change.apply(buffer);
				}
			});
		}
		catch (IOException ex) {
			// The container calls onError. Completing from here would race with it, and
			// could end the next request that it serves with the same objects.
			logger.debug("The client of an event stream has gone", ex);
			release(false);
			// If the container missed the failure, the client would wait on a silent
			// stream.
			Future<?> unused = this.timer.schedule(this::complete, CONTAINER_SECONDS, TimeUnit.SECONDS);
		}
	}

	/**
	 * Drops what is unsent, and completes the response once the client has taken what the
	 * container holds. Completing it sooner would block a container thread on that
	 * client. If it never reads again, the container's write timeout closes the socket.
	 */
	@Override
	public void end() {
		update((buffer) -> beginEnding());
	}

	@Override
	public void endIfStalledFor(Duration time) {
		update((buffer) -> {
			if (this.buffer.hasStalledFor(time)) {
				logger.debug("Ending an event stream whose client took nothing for {}", time);
				beginEnding();
			}
		});
	}

	private void beginEnding() {
		this.ending = true;
		this.buffer.clear();
	}

	@Override
	public void close() {
		release(true);
	}

	/**
	 * Completes the response, unless the container has ended it.
	 */
	private void complete() {
		try {
			this.context.complete();
		}
		catch (IllegalStateException ex) {
			logger.trace("The container ended an event stream first", ex);
		}
	}

	private void pump(Consumer<SendBuffer> change) throws IOException {
		boolean drained;
		boolean ending;
		Throwable failure = null;
		this.lock.lock();
		try {
			if (this.closed.get()) {
				return;
			}
			change.accept(this.buffer);
			drained = this.buffer.drain();
			ending = this.ending;
		}
		catch (IOException ex) {
			this.ending = true;
			throw ex;
		}
		catch (Throwable ex) {
			// Part of an event may have left, so nothing can follow it.
			failure = ex;
			this.ending = true;
			drained = true;
			ending = true;
		}
		finally {
			this.lock.unlock();
		}
		if (ending) {
			this.listener.ending();
		}
		if (drained && ending) {
			close();
		}
		else if (drained) {
			this.listener.drained();
		}
		if (failure != null) {
			logger.warn("Could not write to an event stream", failure);
		}
	}

	// The container reuses the response after its last callback, so each waits here for
	// any call on it that is in progress. The wait has a limit, because that call may
	// want a lock that the container holds.
	private void release(boolean complete) {
		boolean locked = tryLock();
		boolean first = this.closed.compareAndSet(false, true);
		try {
			if (first && complete) {
				complete();
			}
		}
		finally {
			if (locked) {
				this.buffer.clear();
				this.lock.unlock();
			}
			if (first) {
				this.listener.ending();
				this.listener.closed();
			}
		}
	}

	private boolean tryLock() {
		try {
			return this.lock.tryLock() || this.lock.tryLock(LOCK_WAIT_SECONDS, TimeUnit.SECONDS);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return false;
		}
	}

	@Override
	public void onWritePossible() throws IOException {
		pump(SendBuffer::writePossible);
		awaitOtherWriters();
	}

	/**
	 * Keeps a callback from returning while another thread writes. If that write is just
	 * failing, Tomcat recycles the response without telling any listener, and the rest of
	 * the failure lands on the next request. It looks again after each wait, because
	 * unlocking may hand the CPU to the next writer.
	 */
	private void awaitOtherWriters() {
		for (int i = 0; i < MAX_WRITES_AWAITED && this.lock.isLocked() && tryLock(); i++) {
			this.lock.unlock();
		}
	}

	@Override
	public void onError(Throwable cause) {
		close();
	}

	// Even if that was done before: only a call from here keeps the container from
	// rendering an error page for a client that merely left.
	@Override
	public void onError(AsyncEvent event) {
		release(false);
		complete();
	}

	@Override
	public void onTimeout(AsyncEvent event) {
		close();
	}

	@Override
	public void onComplete(AsyncEvent event) {
		release(false);
	}

	@Override
	public void onStartAsync(AsyncEvent event) {
	}

}
