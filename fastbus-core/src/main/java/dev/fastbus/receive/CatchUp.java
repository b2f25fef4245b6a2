package dev.fastbus.receive;

import java.util.concurrent.TimeUnit;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;

/**
 * Waits until a cursor has passed the head of the log as it is now. It retries on the
 * caller's thread and within the caller's timeout, so it is no background loop.
 */
final class CatchUp {

	private final LogReader log;

	private final LiveReader reader;

	private final ReceiveSettings settings;

	CatchUp(LogReader log, LiveReader reader, ReceiveSettings settings) {
		this.log = log;
		this.reader = reader;
		this.settings = settings;
	}

	boolean await(Cursor cursor, Deadline deadline) {
		try {
			for (int attempts = 1; !cursor.isClosed() && !deadline.hasPassed(); attempts++) {
				try {
					return attempt(cursor, deadline);
				}
				catch (LogException ex) {
					if (Thread.currentThread().isInterrupted()) {
						return false;
					}
					TimeUnit.NANOSECONDS
						.sleep(Math.min(ReceiveSettings.BACKOFF.after(attempts).toNanos(), deadline.remainingNanos()));
				}
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		return false;
	}

	private boolean attempt(Cursor cursor, Deadline deadline) throws InterruptedException {
		Position head = this.log.range(oneCall(deadline)).head();
		this.reader.hint();
		Position reached = cursor.awaitPosition((at) -> at.sequence() >= head.sequence(), deadline);
		while (reached != null && !hasPassed(reached, head, deadline)) {
			Position foreign = reached;
			reached = cursor.awaitPosition((at) -> !at.equals(foreign) && at.sequence() >= head.sequence(), deadline);
		}
		return reached != null;
	}

	boolean hasPassed(Position position, Position head, Deadline deadline) {
		if (position.sequence() <= head.sequence()) {
			return position.equals(head);
		}
		// A higher number proves nothing if it is from another history: a gap is still to
		// come.
		Read nothing = new Read(position, 0, ChannelPattern.ALL, 1, false);
		return this.log.read(nothing, oneCall(deadline)).continuity() != Page.Continuity.RESET;
	}

	private Deadline oneCall(Deadline deadline) {
		return deadline.earlier(Deadline.after(this.settings.readTimeout()));
	}

}
