package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.StoreContract;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

@Tag("storage")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PostgresStoreContractTests extends StoreContract {

	private final AtomicInteger schemas = new AtomicInteger();

	TestDatabase database;

	@BeforeAll
	void createDatabase() {
		this.database = PostgresServer.shared().createDatabase();
	}

	@AfterAll
	void dropDatabase() {
		this.database.close();
	}

	String url() {
		return this.database.url();
	}

	@Override
	protected Store createStore() {
		// The first name is a reserved word, which only works if it is always quoted.
		int count = this.schemas.getAndIncrement();
		return PostgresStore.at(url(), this.database.username(), this.database.password())
			.schema((count == 0) ? "order" : "log_" + count)
			.build();
	}

	@Override
	protected Staging.Ref stage(Store store, List<LogMessage> messages, String key) throws SQLException {
		try (Connection connection = this.database.connect()) {
			return ((PostgresStore) store).jdbcStaging()
				.stage(PostgresCallerConnection.of(connection), messages, key, Duration.ofHours(1));
		}
	}

}
