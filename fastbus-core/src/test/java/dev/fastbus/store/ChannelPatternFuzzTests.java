package dev.fastbus.store;

import java.util.List;

import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.statistics.Statistics;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Compares {@link ChannelPattern} with a plain reading of the grammar.
 */
class ChannelPatternFuzzTests {

	// Few and alike, so that matches and near misses are both common.
	private static final String[] SEGMENTS = { "a", "a", "a", "A", "ab", "a*", "***", "\uD83D\uDE00" };

	@Property(seed = "1", tries = 3000)
	void matchesAsTheReferenceDoes(@ForAll("patterns") String pattern, @ForAll("channels") String channel) {
		boolean expected = matches(split(pattern), split(channel));

		assertThat(ChannelPattern.parse(pattern).matches(channel)).isEqualTo(expected);
		coverBoth("matches", expected);
	}

	@Property(seed = "2", tries = 3000)
	void acceptsWhatTheGrammarAllowsAndNothingElse(@ForAll("noise") String text) {
		List<String> segments = split(text);
		boolean name = text.codePoints().count() <= 255 && !segments.contains("") && text.codePoints()
			.noneMatch((c) -> Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE);
		boolean pattern = name && !segments.subList(0, segments.size() - 1).contains("**");
		boolean channel = name && !segments.contains("*") && !segments.contains("**");

		assertThat(accepts(() -> ChannelPattern.parse(text))).as("as a pattern").isEqualTo(pattern);
		assertThat(accepts(() -> ChannelPattern.requireChannel(text))).as("as a channel").isEqualTo(channel);
		if (pattern) {
			assertThat(ChannelPattern.parse(text)).hasToString(text).returns(channel, ChannelPattern::isLiteral);
		}
		coverBoth("is a pattern", pattern);
	}

	@Provide
	Arbitrary<String> channels() {
		return joined(Arbitraries.of(SEGMENTS), ".", 1, 4);
	}

	@Provide
	Arbitrary<String> patterns() {
		Arbitrary<String> fixed = joined(Arbitraries.oneOf(Arbitraries.of(SEGMENTS), Arbitraries.just("*")), ".", 1, 4);
		return fixed.flatMap((text) -> Arbitraries.of(text, text + ".**")).edgeCases((cases) -> cases.add("**"));
	}

	@Provide
	Arbitrary<String> noise() {
		Arbitrary<String> pieces = Arbitraries.of("a", ".", "*", ".*", ".**", ".a", "a".repeat(254),
				"\uD83D\uDE00".repeat(127), "\uD83D", "\uDE00", "\n", "\u0085");
		return Arbitraries.oneOf(joined(pieces, "", 0, 5), patterns(), Arbitraries.strings().all().ofMaxLength(6));
	}

	private static boolean matches(List<String> pattern, List<String> channel) {
		if (pattern.equals(List.of("**"))) {
			return true;
		}
		if (pattern.isEmpty() || channel.isEmpty()) {
			return pattern.isEmpty() && channel.isEmpty();
		}
		return (pattern.get(0).equals("*") || pattern.get(0).equals(channel.get(0)))
				&& matches(pattern.subList(1, pattern.size()), channel.subList(1, channel.size()));
	}

	// Any other exception fails the property.
	private static boolean accepts(Runnable parser) {
		try {
			parser.run();
			return true;
		}
		catch (IllegalArgumentException ex) {
			return false;
		}
	}

	private static void coverBoth(String label, boolean outcome) {
		Statistics.label(label).collect(outcome).coverage((coverage) -> {
			coverage.check(true).percentage((percent) -> percent > 5);
			coverage.check(false).percentage((percent) -> percent > 5);
		});
	}

	private static Arbitrary<String> joined(Arbitrary<String> parts, String separator, int least, int most) {
		return parts.list().ofMinSize(least).ofMaxSize(most).map((list) -> String.join(separator, list));
	}

	private static List<String> split(String text) {
		return List.of(text.split("\\.", -1));
	}

}
