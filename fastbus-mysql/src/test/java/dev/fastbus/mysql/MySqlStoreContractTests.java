package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.contract.StoreContract;

@RequiresMySql
class MySqlStoreContractTests extends StoreContract {

	private MySqlTestDatabase database;

	private int stores;

	String url(MySqlTestDatabase database) {
		return database.url();
	}

	String characterSet() {
		return "utf8mb4";
	}

	@Override
	protected Store createStore() {
		this.database = TestStores.emptyLog(this.stores++, characterSet());
		return MySqlStore.at(url(this.database), "root", null).build();
	}

	@Override
	protected Staging.Ref stage(Store store, List<LogMessage> messages, String key) throws SQLException {
		try (Connection connection = DriverManager.getConnection(url(this.database), "root", "")) {
			return ((MySqlStore) store).jdbcStaging()
				.stage(MySqlCallerConnection.of(connection), messages, key, Duration.ofHours(1));
		}
	}

}
