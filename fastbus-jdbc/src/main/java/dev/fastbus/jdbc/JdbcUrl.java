package dev.fastbus.jdbc;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The URL of a database's driver, or of one that wraps it. It is edited as text, since
 * only the wrapping driver could parse all of it.
 */
public final class JdbcUrl {

	private static final Pattern HOSTS = Pattern.compile("(?s)([^/?]*//)([^/?]*)(.*)");

	// One host may be written as (host=a,port=1).
	private static final Pattern BETWEEN_HOSTS = Pattern.compile(",(?![^(]*\\))");

	private static final Pattern PASSWORDS = Pattern.compile("(?i)(?<=password=)[^&]*");

	private final String text;

	public JdbcUrl(String text) {
		this.text = text;
	}

	public String text() {
		return this.text;
	}

	/**
	 * Tells whether this is a URL of Testcontainers, which starts a server for each
	 * distinct one and stops it with its last connection.
	 */
	public boolean namesAContainer() {
		return this.text.startsWith("jdbc:tc:");
	}

	/** Returns the start of the URL, without the rest, which can hold a password. */
	public String scheme() {
		return this.text.replaceFirst("(?s)^((?:jdbc:)?[\\w-]*).*", "$1");
	}

	/**
	 * Returns a hash of all but the passwords. Parameters count, since some choose the
	 * server.
	 */
	public UUID digest() {
		return UUID.nameUUIDFromBytes(PASSWORDS.matcher(this.text).replaceAll("").getBytes(StandardCharsets.UTF_8));
	}

	/** Returns one URL for each host. */
	public List<JdbcUrl> perHost() {
		Matcher parts = HOSTS.matcher(this.text);
		if (namesAContainer() || !parts.matches()) {
			return List.of(this);
		}
		return Stream.of(BETWEEN_HOSTS.split(parts.group(2), -1))
			.map((host) -> new JdbcUrl(parts.group(1) + host.strip() + parts.group(3)))
			.toList();
	}

	/**
	 * Moves parameters into properties, where they can be overridden.
	 * @return the URL without them
	 */
	public JdbcUrl moveTo(Properties properties, Set<String> names) {
		int query = this.text.indexOf('?');
		if (query < 0 || namesAContainer()) {
			return this;
		}
		String base = this.text.substring(0, query);
		StringJoiner rest = new StringJoiner("&", base + "?", "").setEmptyValue(base);
		for (String parameter : this.text.substring(query + 1).split("&", -1)) {
			String[] pair = parameter.split("=", 2);
			if (names.contains(pair[0])) {
				properties.setProperty(pair[0],
						(pair.length > 1) ? URLDecoder.decode(pair[1], StandardCharsets.UTF_8) : "");
			}
			else {
				rest.add(parameter);
			}
		}
		return new JdbcUrl(rest.toString());
	}

}
