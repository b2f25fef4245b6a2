package dev.fastbus.postgres;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;

/**
 * A pattern as tests on the column {@code batch.channels}. A batch that has a matching
 * message passes both; an empty test passes everything. None is null, since a parameter
 * that is sometimes null would make the driver prepare its statement anew.
 *
 * @param needle text that the column contains, which is cheap to look for
 * @param regex a regular expression that it matches
 * @param patterns for the index of channels, the patterns with newlines between them
 */
record ChannelFilter(String needle, String regex, String patterns) {

	/** The parameters that take a filter's three parts. */
	static final String PARAMETERS = "nullif(?, ''), nullif(?, ''), string_to_array(nullif(?, ''), E'\\n')";

	private static final ChannelFilter EVERYTHING = new ChannelFilter("", "", "");

	// No channel's name is empty.
	private static final ChannelFilter NOTHING = new ChannelFilter("\n\n", "", "");

	private static final String INTERNAL = "\n\\.";

	// The server compiles an expression in more than linear time.
	private static final int MAX_ALTERNATIVES = 64;

	static ChannelFilter of(ChannelPattern pattern, Session session) throws SQLException {
		List<ChannelPattern> alternatives = narrowing(pattern, session);
		if (alternatives == null) {
			return EVERYTHING;
		}
		if (alternatives.isEmpty()) {
			return NOTHING;
		}
		ChannelPattern first = alternatives.get(0);
		String patterns = alternatives.stream().map(ChannelPattern::toString).collect(Collectors.joining("\n"));
		if (alternatives.size() == 1 && first.isLiteral()) {
			return new ChannelFilter("\n" + first + "\n", "", patterns);
		}
		String prefix = (alternatives.size() > 1) ? ""
				: first.segments()
					.stream()
					.takeWhile((segment) -> !segment.equals("*"))
					.collect(Collectors.joining("."));
		return new ChannelFilter(prefix.isEmpty() ? "" : "\n" + prefix,
				alternatives.stream().map(ChannelFilter::regex).collect(Collectors.joining("|")), patterns);
	}

	boolean passesEverything() {
		return equals(EVERYTHING);
	}

	/**
	 * Returns a regular expression for a pattern's channels and the internal ones, or
	 * nothing for all.
	 */
	static String wanted(ChannelPattern pattern, Session session) throws SQLException {
		List<ChannelPattern> alternatives = narrowing(pattern, session);
		if (alternatives == null) {
			return "";
		}
		StringBuilder regex = new StringBuilder(INTERNAL);
		alternatives.forEach((alternative) -> regex.append('|').append(regex(alternative)));
		return regex.toString();
	}

	// Null if they rule out nothing. One with a character that the database lacks matches
	// nothing in it.
	private static @Nullable List<ChannelPattern> narrowing(ChannelPattern pattern, Session session)
			throws SQLException {
		List<ChannelPattern> alternatives = new ArrayList<>();
		for (ChannelPattern alternative : pattern.alternatives()) {
			if (alternative.segments().isEmpty() || alternatives.size() == MAX_ALTERNATIVES) {
				return null;
			}
			if (ServerEncoding.holds(session.connection(), alternative.toString())) {
				alternatives.add(alternative);
			}
		}
		return alternatives;
	}

	private static String regex(ChannelPattern pattern) {
		return pattern.segments()
			.stream()
			.map((segment) -> segment.equals("*") ? "[^.\n]+" : escape(segment))
			.collect(Collectors.joining("\\.", "\n", pattern.matchesRest() ? "[.\n]" : "\n"));
	}

	private static String escape(String literal) {
		StringBuilder escaped = new StringBuilder();
		for (int i = 0; i < literal.length(); i++) {
			char c = literal.charAt(i);
			if (c < 0x80 && !Character.isLetterOrDigit(c)) {
				escaped.append('\\');
			}
			escaped.append(c);
		}
		return escaped.toString();
	}

}
