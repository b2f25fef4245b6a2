package dev.fastbus.receive;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.PatternTrie;
import org.jspecify.annotations.Nullable;

/**
 * What the cursors of an instance want, so that the live reader fetches no more than
 * that, and finds the cursors that a read concerns without matching each one.
 * <p>
 * Reads are numbered. A batch that was fetched before anybody wanted a pattern may lack
 * its messages, and a cursor then reads the table instead.
 */
final class Interests {

	// A store has to test each channel against them all.
	private static final int MAX_WANTED = 32;

	// Leaves room for a wildcard in the longest pattern.
	private static final int MAX_ROOT_LENGTH = 250;

	private final Map<Key, Interest> byKey = new HashMap<>();

	private final PatternTrie<Interest> messages = new PatternTrie<>();

	private final PatternTrie<Interest> losses = new PatternTrie<>();

	private @Nullable ChannelPattern wanted;

	private long reads;

	synchronized Interest add(Selection selection) {
		Key key = new Key(selection.pattern(), selection.losses());
		Interest interest = this.byKey.get(key);
		if (interest == null) {
			interest = new Interest(key, this.reads + 1);
			this.messages.add(key.messages(), interest);
			this.losses.add(key.losses(), interest);
			this.byKey.put(key, interest);
			this.wanted = null;
		}
		interest.cursors++;
		return interest;
	}

	synchronized void remove(Interest interest) {
		if (--interest.cursors == 0) {
			this.byKey.remove(interest.key);
			this.messages.remove(interest.key.messages(), interest);
			this.losses.remove(interest.key.losses(), interest);
			this.wanted = null;
		}
	}

	synchronized Fetch nextFetch() {
		if (this.wanted == null) {
			this.wanted = cover();
		}
		return new Fetch(++this.reads, this.wanted);
	}

	private ChannelPattern cover() {
		List<ChannelPattern> patterns = this.byKey.keySet()
			.stream()
			.flatMap((key) -> key.messages().alternatives().stream())
			.filter((pattern) -> !pattern.isInternal())
			.distinct()
			.limit(MAX_WANTED + 1)
			.toList();
		if (patterns.size() <= MAX_WANTED) {
			return ChannelPattern.anyOf(patterns);
		}
		Set<String> roots = this.messages.firstSegments();
		if (roots.size() > MAX_WANTED || roots.stream().anyMatch((root) -> root.length() > MAX_ROOT_LENGTH)
				|| roots.contains("*") || roots.contains("**")) {
			return ChannelPattern.ALL;
		}
		return ChannelPattern.anyOf(roots.stream().map((root) -> ChannelPattern.parse(root + ".**")).toList());
	}

	/**
	 * Finds who has to look at what a read brought.
	 * @param fetch the read
	 * @param batches its batches
	 * @return a test that is quick, and true of an interest that began after the read
	 */
	synchronized Predicate<Interest> concernedBy(Fetch fetch, List<IndexedBatch> batches) {
		Set<Interest> concerned = new HashSet<>();
		for (IndexedBatch batch : batches) {
			LossNotice notice = batch.notice();
			if (notice == null) {
				batch.channels().forEach((channel) -> concerned.addAll(this.messages.matching(channel)));
			}
			else if (notice.channels().isEmpty()) {
				return (interest) -> true;
			}
			else {
				notice.channels().forEach((channel) -> concerned.addAll(this.losses.matching(channel)));
			}
		}
		return (interest) -> interest.firstRead > fetch.number() || concerned.contains(interest);
	}

	/**
	 * One read of the live reader.
	 *
	 * @param number its number
	 * @param wanted covers every interest that there was when it began
	 */
	record Fetch(long number, ChannelPattern wanted) {

	}

	/** What the cursors with the same patterns have in common. */
	static final class Interest {

		private final Key key;

		private final long firstRead;

		private int cursors;

		private Interest(Key key, long firstRead) {
			this.key = key;
			this.firstRead = firstRead;
		}

		/** Returns the first read that asked for its messages. */
		long firstRead() {
			return this.firstRead;
		}

	}

	private record Key(ChannelPattern messages, ChannelPattern losses) {

	}

}
