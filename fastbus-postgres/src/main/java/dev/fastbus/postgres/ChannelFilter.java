package dev.fastbus.postgres;

import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;

/**
 * A pattern as tests on the column {@code batch.channels}. A batch has a matching message
 * exactly if it passes both; a {@code null} test passes everything.
 *
 * @param needle text that the column contains, which is cheap to look for
 * @param regex a regular expression that it matches
 */
record ChannelFilter(@Nullable String needle, @Nullable String regex) {

	// No channel's name is empty.
	private static final ChannelFilter NOTHING = new ChannelFilter("\n\n", null);

	/** A pattern with a character that the database lacks matches nothing in it. */
	static ChannelFilter of(ChannelPattern pattern, Session session) throws SQLException {
		return ServerEncoding.holds(session.connection(), pattern.toString()) ? of(pattern) : NOTHING;
	}

	static ChannelFilter of(ChannelPattern pattern) {
		List<String> segments = pattern.segments();
		if (segments.isEmpty()) {
			return new ChannelFilter(null, null);
		}
		if (pattern.isLiteral()) {
			return new ChannelFilter("\n" + pattern + "\n", null);
		}
		String prefix = segments.stream().takeWhile((segment) -> !segment.equals("*")).collect(Collectors.joining("."));
		String regex = segments.stream()
			.map((segment) -> segment.equals("*") ? "[^.\n]+" : escape(segment))
			.collect(Collectors.joining("\\.", "\n", pattern.matchesRest() ? "[.\n]" : "\n"));
		return new ChannelFilter(prefix.isEmpty() ? null : "\n" + prefix, regex);
	}

	private static String escape(String literal) {
		return literal.replaceAll("\\p{Punct}", "\\\\$0");
	}

}
