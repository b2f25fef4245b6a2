package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.List;

import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("storage")
class PostgresHistoryTests extends HistoryContract {

	private final List<TestDatabase> databases = new ArrayList<>();

	@RegisterExtension
	final AfterEachCallback dropDatabases = (context) -> this.databases.forEach(TestDatabase::close);

	@Override
	TestInstance.Builder onEmptyLog() {
		TestDatabase database = TestLogs.migrated(PostgresServer.shared());
		this.databases.add(database);
		return TestInstance.on(database);
	}

}
