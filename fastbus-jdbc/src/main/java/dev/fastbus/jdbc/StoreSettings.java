package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.Properties;

import dev.fastbus.InvalidSettingException;
import org.jspecify.annotations.Nullable;

/**
 * The checks that the builders of all SQL stores make.
 */
public final class StoreSettings {

	private StoreSettings() {
	}

	public static <T> T given(String setting, @Nullable T value) {
		if (value == null) {
			throw new InvalidSettingException(setting, null, "It must have a value.");
		}
		return value;
	}

	public static void requireUrl(String url, String example) {
		// The value is left out, because a URL can hold a password.
		if (!given("datasource.url", url).startsWith("jdbc:")) {
			throw new InvalidSettingException("datasource.url", "(hidden)",
					"It must be a JDBC URL, such as " + example + ".");
		}
	}

	/** Returns a login as driver properties. */
	public static Properties login(String username, @Nullable String password) {
		Properties properties = new Properties();
		properties.setProperty("user", given("datasource.username", username));
		if (password != null) {
			properties.setProperty("password", password);
		}
		return properties;
	}

	public static Duration startupTimeout(Duration timeout) {
		if (given("startup.timeout", timeout).compareTo(Duration.ofMillis(1)) < 0
				|| timeout.compareTo(Duration.ofDays(7)) > 0) {
			throw new InvalidSettingException("startup.timeout", timeout, "It must be from 1ms to 7d.");
		}
		return timeout;
	}

}
