package dev.fastbus.store;

import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;

/**
 * The grammar of channels and patterns. A channel is segments with {@code .} between
 * them. In a pattern, a whole segment {@code *} matches one segment, and a final
 * {@code **} matches any number, including none.
 * <p>
 * A channel that begins with {@code .} is <em>internal</em>. No application can name one,
 * and no pattern that an application gives matches one.
 */
public final class ChannelPattern {

	/** Matches every channel of the application. */
	public static final ChannelPattern ALL = parse("**");

	/** Matches the internal channels as well. */
	public static final ChannelPattern EVERYTHING = new ChannelPattern(".**", List.of(), true);

	private final String text;

	private final List<String> segments;

	private final boolean matchesRest;

	private final @Nullable PatternTrie<ChannelPattern> union;

	private final List<ChannelPattern> alternatives;

	private ChannelPattern(List<ChannelPattern> alternatives) {
		this.text = alternatives.stream().map(ChannelPattern::toString).collect(Collectors.joining(", "));
		this.segments = List.of();
		this.matchesRest = true;
		this.alternatives = alternatives;
		PatternTrie<ChannelPattern> union = new PatternTrie<>();
		alternatives.forEach((alternative) -> union.add(alternative, alternative));
		this.union = union;
	}

	private ChannelPattern(String text, List<String> segments, boolean matchesRest) {
		this.union = null;
		this.alternatives = List.of();
		this.text = text;
		this.segments = segments;
		this.matchesRest = matchesRest;
	}

	public static ChannelPattern parse(@Nullable String pattern) {
		String text = requireSegments(pattern, "pattern");
		List<String> segments = List.of(text.split("\\.", -1));
		int rest = segments.indexOf("**");
		if (rest >= 0 && rest < segments.size() - 1) {
			throw new IllegalArgumentException("The pattern '" + text + "' may have ** only as its last segment");
		}
		return new ChannelPattern(text, (rest >= 0) ? segments.subList(0, rest) : segments, rest >= 0);
	}

	/**
	 * Returns the pattern of one internal channel.
	 * @param name the channel, without its leading {@code .}
	 * @return a pattern whose text is the channel
	 */
	public static ChannelPattern internal(String name) {
		String text = "." + requireChannel(name);
		return new ChannelPattern(text, List.of(text.split("\\.", -1)), false);
	}

	/**
	 * Returns a pattern that matches what any of some others do, and nothing else. By its
	 * {@link #segments()} it looks like {@code **}, so a store that doesn't ask for its
	 * {@link #alternatives()} returns more than was asked, and never less.
	 * @param patterns the others; with none, nothing matches
	 * @return their union
	 */
	public static ChannelPattern anyOf(Collection<ChannelPattern> patterns) {
		List<ChannelPattern> all = patterns.stream()
			.flatMap((each) -> each.alternatives().stream())
			.distinct()
			.toList();
		return (all.size() == 1) ? all.get(0) : new ChannelPattern(all);
	}

	/**
	 * Takes a {@link #anyOf union} apart.
	 * @return its patterns, none of which is a union, or else this one alone
	 */
	public List<ChannelPattern> alternatives() {
		return (this.union != null) ? this.alternatives : List.of(this);
	}

	public static boolean isInternal(String channel) {
		return channel.startsWith(".");
	}

	public boolean isInternal() {
		return isInternal(this.text);
	}

	/**
	 * Checks the name of a channel, which must not read as a pattern.
	 * @param channel the name
	 * @return the name
	 */
	public static String requireChannel(@Nullable String channel) {
		String text = requireSegments(channel, "channel");
		if (text.indexOf('*') >= 0 && !parse(text).isLiteral()) {
			throw new IllegalArgumentException(
					"The channel '" + text + "' has a segment * or **, which only a pattern may have");
		}
		return text;
	}

	private static String requireSegments(@Nullable String name, String what) {
		String text = Text.requireName(name, what);
		if (text.charAt(0) == '.' || text.charAt(text.length() - 1) == '.' || text.contains("..")) {
			throw new IllegalArgumentException(
					"The " + what + " '" + text + "' has an empty segment: a '.' goes only between segments");
		}
		return text;
	}

	public boolean matches(String channel) {
		if (this.union != null) {
			return !this.union.matching(channel).isEmpty();
		}
		if (isInternal(channel) && !isInternal()) {
			return false;
		}
		int start = 0;
		for (String segment : this.segments) {
			if (start > channel.length()) {
				return false;
			}
			int dot = channel.indexOf('.', start);
			int end = (dot >= 0) ? dot : channel.length();
			if (!segment.equals("*") && !(end - start == segment.length() && channel.startsWith(segment, start))) {
				return false;
			}
			start = end + 1;
		}
		return this.matchesRest || start > channel.length();
	}

	/**
	 * Tells whether the pattern has no wildcard.
	 * @return whether it matches only the channel that it spells
	 */
	public boolean isLiteral() {
		return !this.matchesRest && !this.segments.contains("*");
	}

	/**
	 * Returns the segments, without a final {@code **}.
	 * @return literal segments and {@code *}
	 */
	public List<String> segments() {
		return this.segments;
	}

	public boolean matchesRest() {
		return this.matchesRest;
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof ChannelPattern that && this.text.equals(that.text)
				&& this.alternatives.equals(that.alternatives);
	}

	@Override
	public int hashCode() {
		return this.text.hashCode();
	}

	@Override
	public String toString() {
		return this.text;
	}

}
