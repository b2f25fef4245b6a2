package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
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

	// Made ahead, for when the heap has no room for another.
	private final IOException cutShort = new IOException("The fsync was cut short by an error");

	private boolean syncing;

	private long attemptedTicket;

	// Not a FailureTracker, whose failures a success ends: a later fsync that works says
	// nothing of the pages that an earlier one gave up on.
	private long failedTicket;

	private @Nullable IOException lastFailure;

	private volatile boolean failing;

	// Only for the thread whose turn it is.
	private @Nullable Path lastFile;

	private boolean directoriesCanBeForced;

	Syncer(Spool spool, Disk disk) {
		this.spool = spool;
		this.disk = disk;
	}

	/**
	 * Returns once the record with the given ticket is on the disk. An interrupt doesn't
	 * end the wait, as the messages are accepted; it stays set.
	 */
	void sync(long ticket) throws IOException {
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
			sync(this.spool.live().lastTicket);
		}
		catch (IOException ignored) {
			// It is logged, and shows in the status.
		}
	}

	/**
	 * Returns the last failure until an fsync has worked and all that it left at risk has
	 * been forwarded.
	 */
	synchronized @Nullable IOException failure() {
		return (this.failing || this.spool.live().settledTicket < this.failedTicket) ? this.lastFailure : null;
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
		boolean wasFailing = this.failing;
		IOException failure = this.cutShort;
		try {
			force();
			failure = null;
		}
		catch (IOException ex) {
			failure = ex;
		}
		catch (RuntimeException | Error ex) {
			failure = new IOException(ex);
		}
		finally {
			endTurn(ticket, failure);
		}
		if (failure != null && !wasFailing) {
			logger.error("Cannot force the spool to the disk, so a power cut could lose messages: {}",
					failure.toString());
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

	private void force() throws IOException {
		List<Path> files = this.spool.filesAfter(this.attemptedTicket);
		for (Path file : files) {
			try {
				this.disk.sync(file);
			}
			catch (NoSuchFileException ignored) {
				// Forwarded and deleted meanwhile.
			}
			catch (AccessDeniedException ex) {
				// What Windows says of a file that is being deleted.
				if (this.spool.filesAfter(this.spool.live().settledTicket).contains(file)) {
					throw ex;
				}
			}
		}
		Path newest = files.isEmpty() ? null : files.get(files.size() - 1);
		if (newest != null && !newest.equals(this.lastFile)) {
			// A new file needs its name on the disk; the first also needs those of the
			// journal, the slot and the spool.
			Path directory = newest.toAbsolutePath().getParent();
			for (int levels = (this.lastFile == null) ? 3 : 1; levels > 0 && directory != null; levels--) {
				forceDirectory(directory);
				directory = directory.getParent();
			}
			this.lastFile = newest;
		}
	}

	// Java doesn't tell a refusal from a failure, but a file system that refuses always
	// does.
	private void forceDirectory(Path directory) throws IOException {
		try {
			this.disk.syncDirectory(directory);
			this.directoriesCanBeForced = true;
		}
		catch (IOException ex) {
			if (this.directoriesCanBeForced) {
				throw ex;
			}
			if (this.lastFile == null) {
				logger.warn("Cannot force the directory {} to the disk, so it is up to the file system whether "
						+ "a new file survives a power cut: {}", directory, ex.toString());
			}
		}
	}

}
