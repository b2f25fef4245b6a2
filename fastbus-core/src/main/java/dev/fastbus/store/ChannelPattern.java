package dev.fastbus.store;

import java.util.List;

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

	private ChannelPattern(String text, List<String> segments, boolean matchesRest) {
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
	public String toString() {
		return this.text;
	}

}
