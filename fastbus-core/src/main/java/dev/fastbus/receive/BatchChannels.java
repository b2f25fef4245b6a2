package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * Which messages of a batch are on which channel. Asking costs about as much as the
 * answer is long, so that many subscriptions can each take a few messages of a large
 * batch.
 */
final class BatchChannels {

	// A few patterns, or a few channels, are quicker to match than to index.
	private static final int FEW = 16;

	private final Map<String, Integer> lastPlaces = new HashMap<>();

	// For each message, the place of the one before it on its channel, or -1.
	private int[] previous = {};

	private final boolean complete;

	private int searches;

	private @Nullable Map<String, List<String>> bySegment;

	BatchChannels(List<LogMessage> messages) {
		int present = 0;
		String channel = null;
		int last = -1;
		int place = 0;
		for (LogMessage message : messages) {
			if (!message.isOmitted()) {
				if (present++ == 0) {
					this.previous = new int[messages.size()];
				}
				if (!message.channel().equals(channel)) {
					noteLast(channel, last);
					channel = message.channel();
					last = this.lastPlaces.getOrDefault(channel, -1);
				}
				this.previous[place] = last;
				last = place;
			}
			place++;
		}
		noteLast(channel, last);
		this.complete = present == place;
	}

	private void noteLast(@Nullable String channel, int place) {
		if (channel != null) {
			this.lastPlaces.put(channel, place);
		}
	}

	Set<String> names() {
		return this.lastPlaces.keySet();
	}

	boolean isComplete() {
		return this.complete;
	}

	/**
	 * Finds the messages that match a pattern.
	 * @param pattern the pattern
	 * @return their places in the batch
	 */
	BitSet placesOf(ChannelPattern pattern) {
		BitSet places = new BitSet();
		for (String channel : candidatesFor(pattern)) {
			if (pattern.matches(channel)) {
				for (int place = this.lastPlaces.getOrDefault(channel, -1); place >= 0; place = this.previous[place]) {
					places.set(place);
				}
			}
		}
		return places;
	}

	// The channels that have the rarest of the pattern's segments.
	private Collection<String> candidatesFor(ChannelPattern pattern) {
		if (pattern.isLiteral()) {
			return List.of(pattern.toString());
		}
		Collection<String> fewest = names();
		Map<String, List<String>> index = (fewest.size() > FEW && !pattern.segments().isEmpty()) ? index() : null;
		if (index != null) {
			for (String segment : pattern.segments()) {
				List<String> having = index.getOrDefault(segment, List.of());
				if (!segment.equals("*") && having.size() < fewest.size()) {
					fewest = having;
				}
			}
		}
		return fewest;
	}

	private synchronized @Nullable Map<String, List<String>> index() {
		if (this.bySegment == null && ++this.searches > FEW) {
			Map<String, List<String>> index = new HashMap<>();
			for (String channel : names()) {
				for (String segment : channel.split("\\.", -1)) {
					index.computeIfAbsent(segment, (key) -> new ArrayList<>(1)).add(channel);
				}
			}
			this.bySegment = index;
		}
		return this.bySegment;
	}

	synchronized void dropIndex() {
		this.bySegment = null;
		this.searches = 0;
	}

}
