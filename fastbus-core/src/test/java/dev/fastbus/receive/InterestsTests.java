package dev.fastbus.receive;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.receive.Interests.Interest;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.PatternTrie;
import dev.fastbus.store.StoredBatch;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class InterestsTests {

	private final Interests interests = new Interests();

	@Test
	void readerWantsWhatCursorsWantNow() {
		Interest orders = add("orders.*");
		Interest again = add("orders.*");
		add("users.7");
		this.interests.remove(orders);

		assertThat(wantedOf("orders.new", "users.7", "users.8")).containsExactly("orders.new", "users.7");
		this.interests.remove(again);
		assertThat(wantedOf("orders.new", "users.7", "users.8")).containsExactly("users.7");
	}

	@Test
	void manyPatternsAreCoveredByTheirFirstSegments() {
		IntStream.range(0, 1000).forEach((user) -> add("user." + user + ".*"));

		assertThat(this.interests.nextFetch().wanted()).hasToString("user.**");
		add("*.news");
		assertThat(this.interests.nextFetch().wanted()).isEqualTo(ChannelPattern.ALL);
	}

	@Test
	void batchConcernsOnlyThoseThatMatchItOrBeganAfterItsRead() {
		List<Interest> users = IntStream.range(0, 100).mapToObj((user) -> add("user." + user + ".*")).toList();
		Interests.Fetch fetch = this.interests.nextFetch();
		Interest late = add("late");
		IndexedBatch batch = batch(fetch, List.of(message("user.7.mail"), LogMessage.OMITTED));

		Predicate<Interest> concerned = this.interests.concernedBy(fetch, List.of(batch));

		assertThat(users).filteredOn(concerned).containsExactly(users.get(7));
		assertThat(concerned).accepts(late);
		assertThat(batch.serves(users.get(7))).isTrue();
		assertThat(batch.serves(late)).as("what was left out may be its").isFalse();
		assertThat(batch(fetch, List.of(message("any"))).serves(late)).isTrue();
	}

	@Test
	void indexesAgreeWithMatchingEachChannel() {
		List<String> channels = paths(List.of("a", "b", "ab"));
		List<ChannelPattern> patterns = Stream.concat(paths(List.of("a", "b", "*")).stream(), Stream.of("**"))
			.flatMap((text) -> text.endsWith("**") ? Stream.of(text) : Stream.of(text, text + ".**"))
			.map(ChannelPattern::parse)
			.toList();
		List<LogMessage> messages = Stream.of(channels, List.of(".a"), channels)
			.flatMap(List::stream)
			.map(InterestsTests::message)
			.toList();
		BatchChannels batch = new BatchChannels(messages);
		PatternTrie<ChannelPattern> trie = new PatternTrie<>();
		patterns.forEach((pattern) -> trie.add(pattern, pattern));

		for (ChannelPattern pattern : patterns) {
			assertThat(batch.placesOf(pattern).stream().toArray()).as("%s", pattern)
				.isEqualTo(IntStream.range(0, messages.size())
					.filter((place) -> pattern.matches(messages.get(place).channel()))
					.toArray());
		}
		for (LogMessage message : messages) {
			assertThat(trie.matching(message.channel())).as(message.channel())
				.containsExactlyInAnyOrderElementsOf(
						patterns.stream().filter((pattern) -> pattern.matches(message.channel())).toList());
		}
		patterns.forEach((pattern) -> trie.remove(pattern, pattern));
		assertThat(trie.firstSegments()).isEmpty();
	}

	private static List<String> paths(List<String> segments) {
		List<String> paths = new ArrayList<>(segments);
		for (int i = 0; i < 12; i++) {
			for (String segment : segments) {
				paths.add(paths.get(i) + "." + segment);
			}
		}
		return paths;
	}

	private Interest add(String pattern) {
		return this.interests.add(Selection.all(ChannelPattern.parse(pattern), 1));
	}

	private List<String> wantedOf(String... channels) {
		return Stream.of(channels).filter(this.interests.nextFetch().wanted()::matches).toList();
	}

	private static IndexedBatch batch(Interests.Fetch fetch, List<LogMessage> messages) {
		return new IndexedBatch(new StoredBatch(1, 1, Instant.EPOCH, messages, null, 1), fetch.number());
	}

	private static LogMessage message(String channel) {
		return new LogMessage(channel, new byte[0], Map.of(), LogMessage.NEVER);
	}

}
