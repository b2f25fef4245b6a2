package dev.fastbus.broadcast;

import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

import dev.fastbus.store.LogMessage;

/**
 * Losses whose notices must wait for the units that were accepted before them. A notice
 * that overtook those would have receivers reload, and then apply older messages.
 * <p>
 * A source ends each slice at {@link #firstPlace()}, and calls {@link #release} as units
 * are settled, so that the writer sends each notice just where its loss happened. There
 * is at most one entry for each waiting unit, and a bounded number of channels in all.
 * Not thread-safe.
 */
public final class PendingLosses {

	private final NavigableMap<Long, Set<String>> byPlace = new TreeMap<>();

	private final LossNotices notices;

	private int channels;

	public PendingLosses(LossNotices notices) {
		this.notices = notices;
	}

	/**
	 * Notes a loss.
	 * @param place the number, such as the ticket, of the last unit accepted before it
	 * @param lost the unit
	 */
	public void add(long place, Unit lost) {
		Set<String> known = this.byPlace.get(place);
		// No channels stand for any, which is true whatever fails below.
		this.byPlace.put(place, Set.of());
		if (known != null && known.isEmpty()) {
			return;
		}
		Set<String> merged = (known != null) ? known : new HashSet<>();
		int others = this.channels - merged.size();
		this.channels = others;
		for (LogMessage message : lost.messages()) {
			if (merged.add(message.channel()) && others + merged.size() > LossNotices.MAX_CHANNELS) {
				return;
			}
		}
		this.byPlace.put(place, merged);
		this.channels += merged.size();
	}

	/**
	 * Returns the last unit that may be written before the next notice.
	 * @return its number, or {@link Long#MAX_VALUE} if no loss is pending
	 */
	public long firstPlace() {
		return this.byPlace.isEmpty() ? Long.MAX_VALUE : this.byPlace.firstKey();
	}

	/**
	 * Hands the writer the losses that nothing is ahead of any more.
	 * @param settledThrough the number through which every unit has an outcome
	 * @return whether there were any, so that the writer must be woken
	 */
	public boolean release(long settledThrough) {
		boolean released = false;
		while (!this.byPlace.isEmpty() && firstPlace() <= settledThrough) {
			Map.Entry<Long, Set<String>> first = this.byPlace.firstEntry();
			if (first.getValue().isEmpty()) {
				this.notices.addAnyChannel();
			}
			first.getValue().forEach(this.notices::add);
			this.byPlace.remove(first.getKey());
			this.channels -= first.getValue().size();
			released = true;
		}
		return released;
	}

	boolean isNoticeOwed() {
		return !this.byPlace.isEmpty() || this.notices.isOwed();
	}

}
