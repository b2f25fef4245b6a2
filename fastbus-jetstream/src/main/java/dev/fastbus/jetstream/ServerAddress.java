package dev.fastbus.jetstream;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Set;

import dev.fastbus.InvalidSettingException;

/**
 * Where a server is. Its text leaves out the credentials that its URL may hold.
 *
 * @param url what the client connects to
 * @param text its scheme, host and port
 */
record ServerAddress(String url, String text) {

	private static final Set<String> SCHEMES = Set.of("nats", "tls", "ws", "wss");

	/** Parses a URL, in which the scheme and the port may be missing. */
	static ServerAddress parse(String given) {
		String url = given.contains("://") ? given : "nats://" + given;
		try {
			URI uri = new URI(url);
			if (uri.getHost() != null && uri.getPort() <= 65_535
					&& SCHEMES.contains(uri.getScheme().toLowerCase(Locale.ROOT))) {
				return new ServerAddress(url,
						uri.getScheme() + "://" + uri.getHost() + ((uri.getPort() < 0) ? "" : ":" + uri.getPort()));
			}
		}
		catch (URISyntaxException ignored) {
			// Its message would show a password.
		}
		throw new InvalidSettingException("jetstream.servers", given.contains("@") ? "(hidden)" : given,
				"Each server must be an address such as nats://host:4222 or tls://host:4222.");
	}

	@Override
	public String toString() {
		return this.text;
	}

}
