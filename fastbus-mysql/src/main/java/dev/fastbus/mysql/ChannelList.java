package dev.fastbus.mysql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;

/**
 * The channels of a batch, as text that SQL can search. Each is a newline, its name, a
 * tab and the place of its last message, from 1; a newline ends the list. No name has
 * either character.
 */
final class ChannelList {

	private final Map<String, Integer> indexes = new HashMap<>();

	private final List<String> names = new ArrayList<>();

	private final List<Integer> lastPlaces = new ArrayList<>();

	/** Returns the channels in order, each with the place of its last message. */
	static Map<String, Integer> parse(String text) {
		Map<String, Integer> channels = new LinkedHashMap<>();
		for (int start = 1; start < text.length();) {
			int tab = text.indexOf('\t', start);
			int end = text.indexOf('\n', tab);
			channels.put(text.substring(start, tab), Integer.parseInt(text, tab + 1, end, 10));
			start = end + 1;
		}
		return channels;
	}

	/** Returns what a list contains exactly if it has a channel. */
	static String needle(String channel) {
		return "\n" + channel + "\t";
	}

	/**
	 * Returns what every list with a match contains, or {@code null} if there is no such
	 * text.
	 */
	static @Nullable String needle(ChannelPattern pattern) {
		if (pattern.isLiteral()) {
			return needle(pattern.toString());
		}
		String prefix = pattern.segments()
			.stream()
			.takeWhile((segment) -> !segment.equals("*"))
			.collect(Collectors.joining("."));
		return prefix.isEmpty() ? null : "\n" + prefix;
	}

	/** Notes a message, and returns its channel's index. */
	int add(String channel, int place) {
		Integer index = this.indexes.get(channel);
		if (index != null) {
			this.lastPlaces.set(index, place);
			return index;
		}
		this.indexes.put(channel, this.names.size());
		this.names.add(channel);
		this.lastPlaces.add(place);
		return this.names.size() - 1;
	}

	@Override
	public String toString() {
		StringBuilder text = new StringBuilder();
		for (int i = 0; i < this.names.size(); i++) {
			text.append(needle(this.names.get(i))).append(this.lastPlaces.get(i));
		}
		return text.append('\n').toString();
	}

}
