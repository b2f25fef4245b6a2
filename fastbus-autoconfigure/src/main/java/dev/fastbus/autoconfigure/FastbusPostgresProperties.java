package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.Map;

import dev.fastbus.postgres.ListenMode;
import dev.fastbus.postgres.PostgresSettings;
import dev.fastbus.postgres.Schema;
import dev.fastbus.postgres.SchemaMode;
import dev.fastbus.postgres.StartupMode;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How fastbus uses PostgreSQL.
 *
 * @param schema The schema that holds the log.
 * @param datasource A database other than the application's, or a direct way to it.
 * @param startup What to do when the database is away at start-up.
 * @param listen Whether to use LISTEN to hear of new messages before the next poll.
 */
@ConfigurationProperties("fastbus")
public record FastbusPostgresProperties(@DefaultValue LogSchema schema, @DefaultValue Datasource datasource,
		@DefaultValue Startup startup, @DefaultValue("auto") ListenMode listen) {

	PostgresSettings toSettings() {
		String url = this.datasource.url();
		// The value is left out, because a URL can hold a password.
		PropertyChecks.check(url == null || url.startsWith("jdbc:"), "datasource.url", "(hidden)",
				"It must be a JDBC URL, such as jdbc:postgresql://host/database.");
		PropertyChecks.positive("startup.timeout", this.startup.timeout());
		return new PostgresSettings(new Schema(this.schema.name()), this.schema.mode(), this.startup.mode(),
				this.startup.timeout(), this.listen);
	}

	/**
	 * The schema that holds the log.
	 *
	 * @param name Name of the schema. Applications that share it share one bus.
	 * @param mode What start-up does about the schema.
	 */
	public record LogSchema(@DefaultValue("fastbus_log") String name, @DefaultValue("migrate") SchemaMode mode) {

		public LogSchema {
			name = name.strip();
			// Taking the default for an empty name could join somebody else's bus.
			PropertyChecks.check(Schema.isName(name), "schema.name", name,
					"It must be 1 to 63 lower-case letters, digits and underscores, "
							+ "and start with neither a digit nor pg_.");
		}

	}

	/**
	 * Connection settings that take the place of the application's.
	 *
	 * @param url JDBC URL of the database. Defaults to the application's.
	 * @param username Login user. Defaults to the application's.
	 * @param password Login password. Defaults to the application's, unless a username is
	 * set.
	 * @param properties Properties for the PostgreSQL driver, such as sslmode.
	 */
	public record Datasource(@Nullable String url, @Nullable String username, @Nullable String password,
			@DefaultValue Map<String, String> properties) {

		public Datasource {
			url = PropertyChecks.tidy(url);
			username = PropertyChecks.tidy(username);
			password = (password == null || password.isEmpty()) ? null : password;
		}

		boolean isSet() {
			return this.url != null || this.username != null || this.password != null || !this.properties.isEmpty();
		}

		@Override
		public String toString() {
			return "Datasource[username=" + this.username + "]";
		}

	}

	/**
	 * What to do when the database is away at start-up.
	 *
	 * @param mode Whether to fail, to wait, or to start and connect in the background.
	 * @param timeout Longest time for reaching the database and migrating the schema.
	 */
	public record Startup(@DefaultValue("fail") StartupMode mode, @DefaultValue("1m") Duration timeout) {
	}

}
