package dev.fastbus.postgres;

import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIf;

@EnabledIf(value = "dev.fastbus.testbed.PgBouncer#isInstalled", disabledReason = "pgbouncer is not installed")
@Tag("slow")
class PgBouncerStoreContractTests extends PostgresStoreContractTests {

	private PgBouncer bouncer;

	@BeforeAll
	void startBouncer() {
		this.bouncer = PgBouncer.start(PostgresServer.shared(), 2);
	}

	@AfterAll
	void stopBouncer() {
		this.bouncer.close();
	}

	@Override
	String url() {
		return this.database.url(this.bouncer.port());
	}

	@Override
	protected boolean givesHints() {
		return false;
	}

}
