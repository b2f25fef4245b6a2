package dev.fastbus.receive;

import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

@Tag("storage")
class PostgresHistoryTests extends HistoryContract {

	private static TestDatabase database;

	private static int schemas;

	@BeforeAll
	static void createDatabase() {
		database = PostgresServer.shared().createDatabase();
	}

	@AfterAll
	static void dropDatabase() {
		database.close();
	}

	@Override
	TestInstance.Builder onEmptyLog() {
		return TestInstance.on(database).with("fastbus.schema.name=log_" + schemas++);
	}

}
