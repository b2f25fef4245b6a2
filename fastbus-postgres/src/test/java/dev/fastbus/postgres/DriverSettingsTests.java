package dev.fastbus.postgres;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import com.zaxxer.hikari.HikariDataSource;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.PGProperty;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

class DriverSettingsTests {

	private static final String UNTOUCHED = "0 0 0 NEVER EXTENDED false 0|0|off|on|notice|5MB";

	private final Map<String, String> applications = new LinkedHashMap<>(Map.of("socketTimeout", "30", "queryTimeout",
			"20", "readOnly", "true", "readOnlyMode", "always", "autosave", "always", "preferQueryMode", "simple",
			"defaultRowFetchSize", "1", "binaryTransfer", "false", "stringtype", "unspecified", "options",
			"-c statement_timeout=20s --lock-timeout=10s -c work_mem=5MB -cdefault_transaction_read_only=on "
					+ "-c Synchronous_Commit=off -c client_min_messages=error"));

	@AutoClose
	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	@Test
	void everySettingOfTheDriverIsControlledOrKnownToBeHarmless() {
		String reachingTheServer = """
				PGHOST PGPORT PGDBNAME service user password authenticationPluginClassName channelBinding requireAuth
				scramMaxIterations gssEncMode gsslib gssUseDefaultCreds jaasApplicationName jaasLogin kerberosServerName
				sspiServiceClass useSpnego ssl sslcert sslfactory sslfactoryarg sslhostnameverifier sslkey sslmode
				sslNegotiation sslpassword sslpasswordcallback sslrootcert pemKeyAlgorithm socketFactory socketFactoryArg
				localSocketAddress tcpKeepAlive receiveBufferSize sendBufferSize maxSendBufferSize protocolVersion
				classLoaderStrategy connectExecutor connectExecutorArg
				""";
		String neededByPoolers = """
				assumeMinServerVersion groupStartupParameters binaryTransfer preparedStatementCacheQueries
				preparedStatementCacheSizeMiB
				""";
		String withoutEffectOnTheBus = """
				cancelSignalTimeout convertBooleanToNumeric currentSchema databaseMetadataCacheFields
				databaseMetadataCacheFieldsMiB disableColumnSanitiser escapeSyntaxCallMode flushCacheOnDdl
				hideUnprivilegedObjects hostRecheckSeconds loggerFile loggerLevel logServerErrorDetail
				logUnclosedConnections quoteReturningIdentifiers reWriteBatchedInserts reWriteBatchedInsertsSize
				unknownLength xmlFactoryFactory
				""";
		List<String> classified = new ArrayList<>(DriverSettings.CONTROLLED);
		classified.addAll(List.of((reachingTheServer + neededByPoolers + withoutEffectOnTheBus).split("\\s+")));

		assertThat(Stream.of(PGProperty.values()).map(PGProperty::getName))
			.containsExactlyInAnyOrderElementsOf(classified);
	}

	@Test
	void readOnlyApplicationsUrlStillLeadsToThePrimary() {
		addThoseFixedAtConnecting();
		String twoHosts = url().replaceFirst("//([^/]+)", "//$1,$1");

		assertUntouched(TestLogs.source(twoHosts, this.database.username(), this.database.password()));
	}

	@Test
	void settingsInTheUrlAreLeftToTheApplication() {
		addThoseFixedAtConnecting();

		assertUntouched(TestLogs.source(url(), this.database.username(), this.database.password()));
	}

	@Test
	void settingsInThePoolsPropertiesAreLeftToTheApplication() {
		addThoseFixedAtConnecting();
		Properties properties = new Properties();
		properties.putAll(this.applications);
		properties.setProperty("user", this.database.username());

		assertUntouched(PostgresSources.driver(this.database::url, () -> properties));
	}

	@Test
	void settingsOfABorrowedConnectionAreSetAsideWithoutTheApplicationLosingThem() throws SQLException {
		// The driver itself cannot connect with this beside a query timeout.
		this.applications.remove("readOnlyMode");
		try (HikariDataSource pool = new HikariDataSource()) {
			pool.setJdbcUrl(url());
			pool.setUsername(this.database.username());
			pool.setConnectionInitSql("SET statement_timeout = '25s'");
			pool.setMaximumPoolSize(1);
			String before;
			try (Connection connection = pool.getConnection()) {
				before = describe(connection);
			}

			try (Connection borrowed = PostgresSources.of(pool).open(soon(), new Properties())) {
				assertThat(describe(borrowed)).isEqualTo(UNTOUCHED);
			}

			try (Connection connection = pool.getConnection()) {
				assertThat(describe(connection)).isEqualTo(before);
			}
			pool.setMaximumPoolSize(3);
			assertUntouched(PostgresSources.of(pool));
		}
	}

	private void addThoseFixedAtConnecting() {
		this.applications.putAll(Map.of("maxResultBuffer", "1K", "targetServerType", "secondary", "replication",
				"database", "loginTimeout", "0.001", "prepareThreshold", "-1", "loadBalanceHosts", "true"));
	}

	private void assertUntouched(ConnectionSource source) {
		try (PostgresDatabase opened = TestLogs.open(source, PostgresSettings.DEFAULTS)) {
			PostgresMessageLog log = new PostgresMessageLog(opened);
			String large = "x".repeat(100_000);
			store(log, message("a", large), message("b", "two"));

			assertThat(texts(log)).containsExactly(large, "two");
			assertThat(opened.<String>call(ConnectionPurpose.READ, soon(), (session) -> describe(session.connection())))
				.isEqualTo(UNTOUCHED);
		}
	}

	private String url() {
		return this.applications.entrySet()
			.stream()
			.map((entry) -> entry.getKey() + "=" + URLEncoder.encode(entry.getValue(), StandardCharsets.UTF_8))
			.collect(Collectors.joining("&", this.database.url() + "?", ""));
	}

	private static String describe(Connection connection) throws SQLException {
		PGConnection driver = connection.unwrap(PGConnection.class);
		try (Statement statement = connection.createStatement(); ResultSet row = statement.executeQuery("""
				SELECT concat_ws('|', current_setting('statement_timeout'), current_setting('lock_timeout'),
				    current_setting('default_transaction_read_only'), current_setting('synchronous_commit'),
				    current_setting('client_min_messages'), current_setting('work_mem'))""")) {
			row.next();
			return connection.getNetworkTimeout() + " " + driver.getQueryTimeout() + " " + driver.getDefaultFetchSize()
					+ " " + driver.getAutosave() + " " + driver.getPreferQueryMode() + " " + connection.isReadOnly()
					+ " " + row.getString(1);
		}
	}

}
