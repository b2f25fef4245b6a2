package dev.fastbus.store;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Values by pattern, such that finding those for a channel costs the same however many
 * others there are. Not thread-safe while it changes.
 *
 * @param <V> the values
 */
public final class PatternTrie<V> {

	private static final String ONE = "*";

	private static final String REST = "**";

	private final Node<V> application = new Node<>();

	private final Node<V> internal = new Node<>();

	public void add(ChannelPattern pattern, V value) {
		for (ChannelPattern alternative : pattern.alternatives()) {
			Node<V> node = rootOf(alternative);
			for (String segment : pathOf(alternative)) {
				node = node.children.computeIfAbsent(segment, (key) -> new Node<>());
			}
			node.values.add(value);
		}
	}

	public void remove(ChannelPattern pattern, V value) {
		pattern.alternatives().forEach((alternative) -> rootOf(alternative).remove(pathOf(alternative), value));
	}

	/**
	 * Finds the values whose patterns match a channel.
	 * @param channel the channel
	 * @return each value once for each of its alternatives that matches
	 */
	public List<V> matching(String channel) {
		List<V> found = new ArrayList<>(1);
		(ChannelPattern.isInternal(channel) ? this.internal : this.application).collect(channel, 0, found);
		return found;
	}

	/**
	 * Returns how the patterns of the application begin.
	 * @return a view of their first segments, wildcards included
	 */
	public Set<String> firstSegments() {
		return Collections.unmodifiableSet(this.application.children.keySet());
	}

	private Node<V> rootOf(ChannelPattern pattern) {
		return pattern.isInternal() ? this.internal : this.application;
	}

	private static List<String> pathOf(ChannelPattern pattern) {
		return pattern.matchesRest() ? Stream.concat(pattern.segments().stream(), Stream.of(REST)).toList()
				: pattern.segments();
	}

	// No channel has a wildcard for a segment, so those are children like any other.
	private static final class Node<V> {

		private final Map<String, Node<V>> children = new HashMap<>(2);

		private final List<V> values = new ArrayList<>(0);

		void collect(String channel, int start, List<V> found) {
			Node<V> rest = this.children.get(REST);
			if (rest != null) {
				found.addAll(rest.values);
			}
			if (start > channel.length()) {
				found.addAll(this.values);
			}
			else if (this.children.size() > ((rest != null) ? 1 : 0)) {
				int dot = channel.indexOf('.', start);
				int end = (dot >= 0) ? dot : channel.length();
				collect(channel.substring(start, end), channel, end + 1, found);
				collect(ONE, channel, end + 1, found);
			}
		}

		private void collect(String segment, String channel, int next, List<V> found) {
			Node<V> child = this.children.get(segment);
			if (child != null) {
				child.collect(channel, next, found);
			}
		}

		/** Says whether nothing is left here. */
		boolean remove(List<String> path, V value) {
			if (path.isEmpty()) {
				this.values.remove(value);
			}
			else {
				this.children.computeIfPresent(path.get(0),
						(segment, child) -> child.remove(path.subList(1, path.size()), value) ? null : child);
			}
			return this.values.isEmpty() && this.children.isEmpty();
		}

	}

}
