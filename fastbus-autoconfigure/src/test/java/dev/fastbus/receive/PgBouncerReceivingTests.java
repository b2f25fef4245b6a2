package dev.fastbus.receive;

import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.BeforeEach;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

class PgBouncerReceivingTests extends ReceivingContract {

	@BeforeEach
	void connectThroughPgBouncer() {
		assumeTrue(PgBouncer.isInstalled(), "pgbouncer is not installed, so receiving through it is untested");
		this.bus.database();
		this.bus.through(this.bus.closing(PgBouncer.start(PostgresServer.shared())).port());
	}

}
