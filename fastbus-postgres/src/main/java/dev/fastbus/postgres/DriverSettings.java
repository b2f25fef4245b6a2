package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.postgresql.PGProperty;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.AutoSave;
import org.postgresql.jdbc.PreferQueryMode;

/**
 * Keeps what the application set for its own queries away from fastbus's. Settings that
 * say how to reach the server and log in are left as they are. The names are text, since
 * an application may bring an older driver that lacks some.
 */
final class DriverSettings {

	/** These get the driver's defaults, or a value of fastbus's. */
	private static final Set<String> DROPPED = Set.of("adaptiveFetch", "adaptiveFetchMaximum", "adaptiveFetchMinimum",
			"allowEncodingChanges", "ApplicationName", "autosave", "binaryTransferDisable", "binaryTransferEnable",
			"cleanupSavepoints", "connectTimeout", "defaultRowFetchSize", "gssResponseTimeout", "loadBalanceHosts",
			"loginTimeout", "maxResultBuffer", "preferQueryMode", "queryTimeout", "readOnly", "readOnlyMode",
			"replication", "socketTimeout", "sslResponseTimeout", "stringtype", "tcpNoDelay");

	/** The settings that fastbus drops, or takes only in part. */
	static final Set<String> CONTROLLED = Stream
		.concat(DROPPED.stream(), Stream.of("options", "prepareThreshold", "targetServerType"))
		.collect(Collectors.toUnmodifiableSet());

	// What is set for the role, the database or the server is the administrator's word,
	// and stays. Behind a pooler, which makes up the process id, the session isn't ours.
	private static final String RESET_SESSION = """
			SELECT pg_catalog.set_config(name, own.value, false)
			FROM pg_catalog.pg_settings JOIN (VALUES
			    ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
			    ('idle_session_timeout', '0'), ('default_transaction_read_only', 'off'),
			    ('synchronous_commit', 'on'), ('client_min_messages', 'notice'), ('exit_on_error', 'off')
			) own (name, value) USING (name)
			WHERE source IN ('client', 'session') AND setting NOT IN (own.value, 'remote_apply')
			    AND pg_catalog.pg_backend_pid() =\s""";

	private DriverSettings() {
	}

	/**
	 * Returns the properties with which to connect to one host.
	 * @param given the application's, including the controlled ones of its URL
	 * @param limit how long the host may stay silent
	 * @param oneOfMany whether there are other hosts to try
	 */
	static Properties forHost(Properties given, Duration limit, boolean oneOfMany) {
		Properties own = new Properties();
		own.putAll(given);
		DROPPED.forEach(own::remove);
		PGProperty.APPLICATION_NAME.set(own, "fastbus");
		own.putIfAbsent("tcpKeepAlive", "true");
		// Zero is for poolers that fastbus may not recognise.
		if (!"0".equals(own.getProperty("prepareThreshold"))) {
			own.remove("prepareThreshold");
		}
		boolean wantsPrimary = Set.of("primary", "master").contains(own.getProperty("targetServerType", ""));
		PGProperty.TARGET_SERVER_TYPE.set(own, (oneOfMany || wantsPrimary) ? "primary" : "any");
		String options = own.getProperty("options", "");
		if (options.matches("(?is).*default.transaction.read.only.*")) {
			// Otherwise the driver would take the primary for a standby.
			PGProperty.OPTIONS.set(own, options + " -c default_transaction_read_only=off");
		}
		int seconds = (int) Math.min(limit.toSeconds(), Integer.MAX_VALUE / 1000);
		PGProperty.LOGIN_TIMEOUT.set(own, 0);
		PGProperty.CONNECT_TIMEOUT.set(own, seconds);
		PGProperty.SOCKET_TIMEOUT.set(own, seconds);
		own.setProperty("sslResponseTimeout", Integer.toString(seconds * 1000));
		own.setProperty("gssResponseTimeout", Integer.toString(seconds * 1000));
		return own;
	}

	/**
	 * Undoes the settings that an open connection came with.
	 * @return whether there were any, apart from those that every pool restores
	 */
	static boolean reset(Connection connection) throws SQLException {
		if (!connection.isWrapperFor(BaseConnection.class)) {
			return false;
		}
		BaseConnection driver = connection.unwrap(BaseConnection.class);
		connection.setAutoCommit(true);
		boolean changed = connection.getNetworkTimeout() != 0 || connection.isReadOnly()
				|| driver.getAutosave() != AutoSave.NEVER || driver.getPreferQueryMode() != PreferQueryMode.EXTENDED
				|| driver.getDefaultFetchSize() != 0;
		connection.setReadOnly(false);
		driver.setAutosave(AutoSave.NEVER);
		driver.setDefaultFetchSize(0);
		driver.getQueryExecutor().setPreferQueryMode(PreferQueryMode.EXTENDED);
		try (Statement statement = connection.createStatement()) {
			// Only a driver that has the setter can have a default timeout.
			if (statement.getQueryTimeout() != 0) {
				driver.setQueryTimeout(0);
				changed = true;
			}
			try (ResultSet rows = statement.executeQuery(RESET_SESSION + driver.getBackendPID())) {
				changed |= rows.next();
			}
		}
		// From here on each call has its own deadline.
		connection.setNetworkTimeout(Runnable::run, 0);
		return changed;
	}

}
