package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Forces a spool's new records to the disk, without its lock. One thread does so at a
 * time, for everything appended before it began, so concurrent callers share an fsync.
 */
final class Syncer {

	private static final Logger logger = LoggerFactory.getLogger(Syncer.class);

	private final Spool spool;

	private final Disk disk;

	private boolean syncing;

	private long attemptedTicket;

	// A later fsync that works says nothing of the pages that an earlier one gave up on.
	private long failedTicket;

	private @Nullable IOException lastFailure;

	private volatile boolean failing;

	// Only for the thread whose turn it is.
	private @Nullable Path lastFile;

	Syncer(Spool spool, Disk disk) {
		this.spool = spool;
		this.disk = disk;
	}

	/**
	 * Returns once everything that was appended before the call is on the disk. An
	 * interrupt doesn't end the wait, as the messages are accepted; it stays set.
	 */
	void sync() throws IOException {
		long ticket = this.spool.live().lastTicket;
		if (awaitTurn(ticket)) {
			takeTurn();
		}
		synchronized (this) {
			if (this.lastFailure != null && ticket <= this.failedTicket) {
				throw this.lastFailure;
			}
		}
	}

	void syncQuietly() {
		try {
			sync();
		}
		catch (IOException ignored) {
			// It is logged, and shows in the status.
		}
	}

	synchronized @Nullable IOException failure() {
		return this.failing ? this.lastFailure : null;
	}

	private synchronized boolean awaitTurn(long ticket) {
		boolean interrupted = false;
		while (this.syncing && this.attemptedTicket < ticket) {
			try {
				wait();
			}
			catch (InterruptedException ex) {
				interrupted = true;
			}
		}
		if (interrupted) {
			Thread.currentThread().interrupt();
		}
		if (this.attemptedTicket >= ticket) {
			return false;
		}
		this.syncing = true;
		return true;
	}

	private void takeTurn() {
		long ticket = this.spool.live().lastTicket;
		try {
			force(this.spool.filesAfter(this.attemptedTicket));
			endTurn(ticket, null);
		}
		catch (IOException | RuntimeException | Error ex) {
			if (!this.failing) {
				logger.error("Cannot force the spool to the disk, so a power cut could lose messages: {}",
						ex.toString());
			}
			endTurn(ticket, (ex instanceof IOException failure) ? failure : new IOException(ex));
		}
	}

	private synchronized void endTurn(long ticket, @Nullable IOException failure) {
		this.attemptedTicket = ticket;
		this.failing = failure != null;
		if (failure != null) {
			this.failedTicket = ticket;
			this.lastFailure = failure;
		}
		this.syncing = false;
		notifyAll();
	}

	private void force(List<Path> files) throws IOException {
		for (Path file : files) {
			try {
				this.disk.sync(file);
			}
			catch (NoSuchFileException ignored) {
				// Forwarded and deleted meanwhile.
			}
		}
		Path newest = files.isEmpty() ? null : files.get(files.size() - 1);
		if (newest != null && !newest.equals(this.lastFile)) {
			// A new file needs its name on the disk; the first also needs those of the
			// run, the slot and the spool.
			Path directory = newest.toAbsolutePath().getParent();
			for (int levels = (this.lastFile == null) ? 3 : 1; levels > 0 && directory != null; levels--) {
				SpoolFiles.syncDirectory(directory);
				directory = directory.getParent();
			}
			this.lastFile = newest;
		}
	}

	/**
	 * Forces one file.
	 */
	interface Disk {

		void sync(Path file) throws IOException;

	}

}
