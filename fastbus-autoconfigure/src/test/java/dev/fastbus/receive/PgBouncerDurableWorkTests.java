package dev.fastbus.receive;

import org.junit.jupiter.api.BeforeEach;

class PgBouncerDurableWorkTests extends SharedWorkContract {

	@BeforeEach
	void connectThroughPgBouncer() {
		this.bus.throughPgBouncer();
	}

}
