package dev.fastbus.mysql;

import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import org.junit.jupiter.api.Tag;

/**
 * The contract through MySQL's driver, as it comes.
 */
@RequiresMySql
@Tag("slow")
class ConnectorJContractTests extends MySqlStoreContractTests {

	@Override
	String url(MySqlTestDatabase database) {
		return database.url("mysql", database.server().port());
	}

	@Override
	String characterSet() {
		return "latin1";
	}

}
