package dev.fastbus.postgres;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

/**
 * The planner overrates what it costs to read about listeners, and must not have those
 * queries compiled. The shared server fails one that it would compile.
 */
@Tag("storage")
class ListenerPlanTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final DurableStore durable = new PostgresDurableStore(this.opened);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void serverFailsAQueryThatItWouldCompile() {
		assertThatIllegalStateException()
			.isThrownBy(() -> this.database
				.execute("SELECT max(i + 1) FROM generate_series(1, 100000000) i WHERE now() IS NULL"))
			.withMessageContaining("_PG_jit_provider_init");
	}

	@Test
	void backlogsAreNotCompiled() {
		create("mailer");
		// Version 15 passes the default ninefold on new tables, and 17 stays below it.
		this.database.execute("ALTER DATABASE " + this.database.name() + " SET jit_above_cost = 1000");

		try (PostgresDatabase later = TestLogs.open(this.database)) {
			assertThat(new PostgresDurableStore(later).backlogs(soon())).hasSize(1);
		}
	}

	@Test
	void listenerWithManyPartitionsAndDeadLettersIsNotCompiled() {
		createLarge();

		assertThat(this.durable.find("mailer", soon()).partitions()).hasSize(256);
	}

	@Test
	void listOfSuchListenersIsNotCompiled() {
		createLarge();

		assertThat(this.durable.list(soon())).hasSize(1);
	}

	private void createLarge() {
		create("mailer");
		this.durable.declare("mailer", 256, soon());
		assertThat(this.durable.repartition("mailer", soon())).isTrue();
		this.database.execute("""
				INSERT INTO fastbus_log.dead_letter
				SELECT 'mailer', i, i, 'a', '', '{}', 0, now(), 1, 'Error', convert_to(repeat('x', 500), 'UTF8')
				FROM generate_series(1, 10000) i;
				ANALYZE fastbus_log.dead_letter, fastbus_log.durable_partition, fastbus_log.durable_lease,
				    fastbus_log.durable_listener""");
	}

	private void create(String name) {
		Position head = new PostgresMessageLog(this.opened).range(soon()).head();
		this.durable.create(name, "**", head, soon());
	}

}
