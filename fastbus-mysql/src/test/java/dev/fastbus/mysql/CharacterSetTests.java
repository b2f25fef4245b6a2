package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;

import dev.fastbus.jdbc.ConnectionSource.Pool;
import dev.fastbus.jdbc.StoreSettings;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.contract.LogFixtures;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Sessions whose character set is not their client's, so that the server converts every
 * parameter that it takes for text.
 */
@RequiresMySql
@ParameterizedClass
@ValueSource(strings = { "mariadb", "mysql" })
class CharacterSetTests {

	private static final String CONVERTING = "SET collation_connection = latin1_swedish_ci";

	private static final String TEXT = "Zoë's \\ 5 € 😀";

	private final MySqlTestDatabase database = TestStores.emptyLog();

	@Parameter
	String driver;

	@Test
	void appendedMessageIsNotConverted() {
		try (MySqlStore store = TestStores.start(MySqlStore.with(() -> MySqlSources.driver(this::url,
				() -> StoreSettings.login("root", null), new Pool(null, List.of(CONVERTING)))))) {
			LogFixtures.store(store.log(), message("a", TEXT));

			assertThat(texts(store.log())).containsExactly(TEXT);
		}
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void stagedMessageIsNotConverted(boolean preparedOnServer) throws SQLException {
		try (MySqlStore store = TestStores.start(url());
				Connection caller = DriverManager.getConnection(url() + "?useServerPrepStmts=" + preparedOnServer,
						"root", "");
				Statement statement = caller.createStatement()) {
			statement.execute(CONVERTING);

			store.jdbcStaging()
				.stage(MySqlCallerConnection.of(caller), List.of(message("a", TEXT)), null, Duration.ZERO);
			store.jdbcStaging().move(100, 1 << 20, List.of(), soon());

			assertThat(texts(store.log())).containsExactly(TEXT);
		}
	}

	private String url() {
		return this.database.url(this.driver, this.database.server().port());
	}

}
