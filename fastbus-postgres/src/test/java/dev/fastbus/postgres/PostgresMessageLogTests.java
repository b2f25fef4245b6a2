package dev.fastbus.postgres;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.MessageLogContract;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

@Tag("storage")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PostgresMessageLogTests extends MessageLogContract<PostgresMessageLog> {

	private final AtomicInteger schemas = new AtomicInteger();

	TestDatabase database;

	private PostgresDatabase opened;

	@BeforeAll
	void createDatabase() {
		this.database = PostgresServer.shared().createDatabase();
	}

	@AfterAll
	void dropDatabase() {
		this.database.close();
	}

	@AfterEach
	void closeLog() {
		this.opened.close();
	}

	String url() {
		return this.database.url();
	}

	@Override
	protected PostgresMessageLog createLog() {
		// The first name is a reserved word, which only works if it is always quoted.
		int count = this.schemas.getAndIncrement();
		Schema schema = new Schema((count == 0) ? "order" : "log_" + count);
		this.opened = TestLogs.open(TestLogs.source(url(), this.database.username(), this.database.password()),
				new PostgresSettings(schema, SchemaMode.MIGRATE, StartupMode.FAIL, Duration.ofMinutes(1),
						ListenMode.AUTO));
		return new PostgresMessageLog(this.opened);
	}

}
