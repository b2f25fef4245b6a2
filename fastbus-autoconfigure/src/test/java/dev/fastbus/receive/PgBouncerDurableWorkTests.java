package dev.fastbus.receive;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class PgBouncerDurableWorkTests extends SharedWorkContract {

	@BeforeEach
	void connectThroughPgBouncer() {
		this.bus.throughPgBouncer();
	}

}
