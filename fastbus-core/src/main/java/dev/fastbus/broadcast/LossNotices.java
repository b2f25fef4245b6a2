package dev.fastbus.broadcast;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.store.Append;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Ids;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the channels on which an outbox lost messages until the log has a notice of
 * it. Any thread may add a loss; one writer sends. Notices have a writer id and tickets
 * of their own, so a notice can be sent again without being stored twice.
 */
public final class LossNotices {

	static final int MAX_CHANNELS = 1_000;

	private UUID writer = Ids.fresh();

	private final Set<String> channels = new HashSet<>();

	private boolean anyChannel;

	private long lastTicket;

	private @Nullable LossNotice sending;

	public synchronized void add(List<Unit> lost) {
		for (Unit unit : lost) {
			for (LogMessage message : unit.messages()) {
				add(message.channel());
			}
		}
	}

	synchronized void add(String channel) {
		if (!this.anyChannel && this.channels.add(channel) && this.channels.size() > MAX_CHANNELS) {
			addAnyChannel();
		}
	}

	/**
	 * Takes a new writer id, as the sender must at every start: processes restored from
	 * one checkpoint would have their notices taken for repeats of each other's. A notice
	 * that got no answer under the old id may be stored a second time.
	 */
	public synchronized void renewId() {
		this.writer = Ids.fresh();
	}

	public synchronized void addAnyChannel() {
		this.anyChannel = true;
		this.channels.clear();
	}

	public synchronized boolean isOwed() {
		return this.sending != null || this.anyChannel || !this.channels.isEmpty();
	}

	/**
	 * Appends notices for every loss added before this call: the one that an earlier call
	 * failed to send, if any, and then one for the rest.
	 * @param log the log
	 * @param deadline when to give up
	 */
	public void send(LogAppender log, Deadline deadline) {
		boolean resending;
		synchronized (this) {
			resending = this.sending != null;
		}
		sendNext(log, deadline);
		if (resending) {
			sendNext(log, deadline);
		}
	}

	private void sendNext(LogAppender log, Deadline deadline) {
		Append append = next();
		if (append == null) {
			return;
		}
		try {
			log.append(append, deadline);
			replace(append, null);
		}
		catch (LogException ex) {
			if (ex.kind() != LogException.Kind.CONTENT || LossNotice.ANY_CHANNEL.equals(append.notice())) {
				throw ex;
			}
			// What made the database refuse the messages may be their channel's name.
			replace(append, LossNotice.ANY_CHANNEL);
			sendNext(log, deadline);
		}
	}

	private synchronized @Nullable Append next() {
		if (this.sending == null && isOwed()) {
			this.sending = new LossNotice(Set.copyOf(this.channels));
			this.lastTicket++;
			this.channels.clear();
			this.anyChannel = false;
		}
		return (this.sending != null) ? Append.of(this.writer, 0, this.lastTicket, this.sending) : null;
	}

	private synchronized void replace(Append sent, @Nullable LossNotice next) {
		if (sent.lastTicket() == this.lastTicket) {
			this.sending = next;
		}
	}

}
