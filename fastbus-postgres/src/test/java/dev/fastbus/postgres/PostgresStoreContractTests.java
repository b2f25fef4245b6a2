package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.StoreContract;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("storage")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PostgresStoreContractTests extends StoreContract {

	private final List<TestDatabase> databases = new ArrayList<>();

	private boolean first = true;

	TestDatabase database;

	@RegisterExtension
	final AfterEachCallback dropDatabases = (context) -> {
		this.databases.forEach(TestDatabase::close);
		this.databases.clear();
	};

	String url() {
		return this.database.url();
	}

	@Override
	protected Store createStore() {
		this.database = TestLogs.migrated(PostgresServer.shared());
		this.databases.add(this.database);
		// The first name is a reserved word, which only works if it is always quoted.
		String schema = this.first ? "order" : "fastbus_log";
		this.first = false;
		return PostgresStore.at(url(), this.database.username(), this.database.password()).schema(schema).build();
	}

	@Override
	protected Staging.Ref stage(Store store, List<LogMessage> messages, String key) throws SQLException {
		try (Connection connection = this.database.connect()) {
			return ((PostgresStore) store).jdbcStaging()
				.stage(PostgresCallerConnection.of(connection), messages, key, Duration.ofHours(1));
		}
	}

}
