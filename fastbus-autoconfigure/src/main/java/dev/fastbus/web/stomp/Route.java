package dev.fastbus.web.stomp;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;

import dev.fastbus.store.ChannelPattern;
import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;

/**
 * Maps the channels of a pattern to destinations.
 *
 * @param pattern the channels
 * @param prefix the destination, or its part before the channel
 * @param perChannel whether the channel is appended
 */
public record Route(ChannelPattern pattern, String prefix, boolean perChannel) {

	private static final String PLACEHOLDER = "{channel}";

	private static final Pattern WILDCARD = Pattern.compile("[*?{}]");

	/**
	 * Reads a route.
	 * @param pattern the channels
	 * @param destination a destination, which may end in <code>{channel}</code>
	 * @return the route
	 * @throws IllegalArgumentException if the destination is invalid
	 */
	public static Route of(ChannelPattern pattern, @Nullable String destination) {
		String text = Text.requireName(destination, "destination");
		boolean perChannel = text.endsWith(PLACEHOLDER);
		String prefix = perChannel ? text.substring(0, text.length() - PLACEHOLDER.length()) : text;
		if (prefix.isEmpty() || WILDCARD.matcher(prefix).find()) {
			throw new IllegalArgumentException("The destination must be plain text such as /topic/orders, which "
					+ PLACEHOLDER + " may follow at its end");
		}
		return new Route(pattern, prefix, perChannel);
	}

	/**
	 * Tells whether a pattern of destinations may match one that has a prefix.
	 * @param pattern the pattern
	 * @param prefix the prefix
	 * @return {@code false} if it cannot
	 */
	public static boolean mayBeginWith(String pattern, String prefix) {
		String literal = beforeWildcard(pattern);
		return literal.startsWith(prefix) || (literal.length() < pattern.length() && prefix.startsWith(literal));
	}

	String destinationOf(String channel) {
		return this.perChannel ? this.prefix + encode(channel) : this.prefix;
	}

	/**
	 * Chooses where to announce a gap, which names no channel.
	 * @param subscribed the destinations that clients subscribe to
	 * @return destinations that reach every subscription this route may feed
	 */
	List<String> gapDestinations(Collection<String> subscribed) {
		return this.perChannel ? subscribed.stream().distinct().filter(this::mayFeed).toList() : List.of(this.prefix);
	}

	private boolean mayFeed(String subscribed) {
		String literal = beforeWildcard(subscribed);
		if (literal.length() < subscribed.length()) {
			// One gap too many is harmless, so it is enough that the two begin alike.
			String ours = destinationOf(withoutLastSeparator(beforeWildcard(this.pattern.toString())));
			return ours.startsWith(withoutLastSeparator(literal)) || literal.startsWith(ours);
		}
		try {
			return subscribed.startsWith(this.prefix) && this.pattern
				.matches(URLDecoder.decode(subscribed.substring(this.prefix.length()), StandardCharsets.UTF_8));
		}
		catch (IllegalArgumentException notEncodedByUs) {
			return false;
		}
	}

	private static String beforeWildcard(String text) {
		return WILDCARD.split(text, 2)[0];
	}

	// A final ** also matches no segment at all.
	private static String withoutLastSeparator(String text) {
		return (text.endsWith(".") || text.endsWith("/")) ? text.substring(0, text.length() - 1) : text;
	}

	// So that a channel can neither add a path segment nor read as a wildcard.
	private static String encode(String channel) {
		return URLEncoder.encode(channel, StandardCharsets.UTF_8).replace("+", "%20").replace("*", "%2A");
	}

}
