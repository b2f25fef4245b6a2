package dev.fastbus.autoconfigure;

import java.sql.Connection;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

import javax.sql.DataSource;

import dev.fastbus.support.Threads;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.boot.jdbc.EmbeddedDatabaseConnection;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabase;

/**
 * Recognizes a database that no other process can reach. Whatever is in doubt counts as a
 * server. Spring Boot's own check won't do: it takes a file of H2 for a server, and
 * Derby's server for embedded.
 */
final class EmbeddedDatabases {

	private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

	// A wrapping driver puts its own name first.
	private static final Pattern URL = Pattern.compile("jdbc:(?:[\\w-]+:)??(?:h2|hsqldb|derby):(.*)", Pattern.DOTALL);

	private static final Pattern SERVER = Pattern
		.compile("^(?:(?:tcp|ssl|hsqls?|https?|net):|//)|;\\s*auto_server\\s*=\\s*(?!false)");

	private EmbeddedDatabases() {
	}

	static boolean isOnClassPath(@Nullable ClassLoader classLoader) {
		return EmbeddedDatabaseConnection.get(classLoader) != EmbeddedDatabaseConnection.NONE;
	}

	static boolean isEmbedded(String url) {
		Matcher matcher = URL.matcher(url.toLowerCase(Locale.ROOT));
		return matcher.matches() && !SERVER.matcher(matcher.group(1)).find();
	}

	static boolean isEmbedded(DataSource dataSource, @Nullable ClassLoader classLoader) {
		if (dataSource instanceof EmbeddedDatabase) {
			return true;
		}
		if (!isOnClassPath(classLoader)) {
			return false;
		}
		String url = configuredUrl(dataSource);
		url = (url != null) ? url : connectedUrl(dataSource);
		return url != null && isEmbedded(url);
	}

	static @Nullable String configuredUrl(DataSource dataSource) {
		String pooled = ConnectionSources.poolUrl(dataSource);
		if (pooled != null) {
			return pooled;
		}
		BeanWrapper bean = new BeanWrapperImpl(dataSource);
		return Stream.of("url", "URL")
			.flatMap((property) -> ConnectionSources.texts(bean, property))
			.findFirst()
			.orElse(null);
	}

	// On a thread of its own, because a server that is down must not hold up start-up.
	static @Nullable String connectedUrl(DataSource dataSource) {
		FutureTask<String> url = new FutureTask<>(() -> {
			try (Connection connection = dataSource.getConnection()) {
				return connection.getMetaData().getURL();
			}
		});
		Threads.create("identify", url).start();
		try {
			return url.get(CONNECT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
		}
		catch (ExecutionException | TimeoutException ex) {
			return null;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return null;
		}
	}

}
