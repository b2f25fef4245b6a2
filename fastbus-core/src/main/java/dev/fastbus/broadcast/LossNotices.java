package dev.fastbus.broadcast;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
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
 * The losses of one source that receivers have yet to be told of. Any thread may add one;
 * one writer sends.
 * <p>
 * A loss is first <em>held</em>, while units that were accepted before it have no
 * outcome: a notice that overtook those would have receivers reload, and then apply older
 * messages. A source ends each slice at {@link #firstPlace()}, and calls {@link #release}
 * as units are settled. The loss is then <em>owed</em> until the log has its notice.
 * There is at most one held entry for each waiting unit, and a bounded number of channels
 * in all.
 * <p>
 * Notices have a writer id and tickets of their own, so one can be sent again without
 * being stored twice.
 */
public final class LossNotices {

	static final int MAX_CHANNELS = 1_000;

	private final NavigableMap<Long, Set<String>> held = new TreeMap<>();

	private int heldChannels;

	private UUID writer = Ids.fresh();

	private final Set<String> channels = new HashSet<>();

	private boolean anyChannel;

	private long lastTicket;

	private @Nullable LossNotice sending;

	/**
	 * Holds a loss back.
	 * @param place the number, such as the ticket, of the last unit accepted before it
	 * @param lost the unit
	 */
	public synchronized void hold(long place, Unit lost) {
		Set<String> known = this.held.get(place);
		// No channels stand for any, which is true whatever fails below.
		this.held.put(place, Set.of());
		if (known != null && known.isEmpty()) {
			return;
		}
		Set<String> merged = (known != null) ? known : new HashSet<>();
		int others = this.heldChannels - merged.size();
		this.heldChannels = others;
		for (LogMessage message : lost.messages()) {
			if (merged.add(message.channel()) && others + merged.size() > MAX_CHANNELS) {
				return;
			}
		}
		this.held.put(place, merged);
		this.heldChannels += merged.size();
	}

	/**
	 * Returns the last unit that may be written before the next held loss is announced.
	 * @return its number, or {@link Long#MAX_VALUE} if none is held
	 */
	public synchronized long firstPlace() {
		return this.held.isEmpty() ? Long.MAX_VALUE : this.held.firstKey();
	}

	public synchronized boolean isHolding() {
		return !this.held.isEmpty();
	}

	/**
	 * Owes a notice of the held losses that nothing is ahead of any more.
	 * @param settledThrough the number through which every unit has an outcome
	 * @return whether there were any, so that the writer must be woken
	 */
	public synchronized boolean release(long settledThrough) {
		boolean released = false;
		while (isHolding() && firstPlace() <= settledThrough) {
			Map.Entry<Long, Set<String>> first = this.held.firstEntry();
			if (first.getValue().isEmpty()) {
				addAnyChannel();
			}
			first.getValue().forEach(this::add);
			this.held.remove(first.getKey());
			this.heldChannels -= first.getValue().size();
			released = true;
		}
		return released;
	}

	synchronized boolean isEmpty() {
		return !isHolding() && !isOwed();
	}

	/**
	 * Owes a notice of a loss that nothing is ahead of.
	 * @param lost the units, or none if they are unknown and so may be on any channel
	 */
	public synchronized void add(List<Unit> lost) {
		if (lost.isEmpty()) {
			addAnyChannel();
		}
		for (Unit unit : lost) {
			for (LogMessage message : unit.messages()) {
				add(message.channel());
			}
		}
	}

	private void add(String channel) {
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

	private synchronized void addAnyChannel() {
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
