package dev.fastbus.receive;

import org.junit.jupiter.api.BeforeEach;

class PgBouncerReceivingTests extends ReceivingContract {

	@BeforeEach
	void connectThroughPgBouncer() {
		this.bus.throughPgBouncer();
	}

}
