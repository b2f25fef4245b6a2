package dev.fastbus.postgres;

import java.time.Duration;

import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Services with different settings, on one bus.
 */
@Tag("storage")
class StoredRetentionTests {

	private static final String TRIM_AS_RELEASED = "SELECT entries FROM fastbus_log.trim(30000, 86400000, 1, 0)";

	@AutoClose
	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	@Test
	void serviceWithNoSettingsFollowsWhatIsStoredAtEachTrim() {
		try (Bus plain = service().start()) {
			service().set(BusSetting.RETENTION_MAX_AGE, Duration.ofDays(30))
				.set(BusSetting.RETENTION_AUTOMATIC, false)
				.start()
				.close();
			sendDaysAgo(plain, 31, 29, 2, 0);
			assertThat(plain.retention().trim()).isOne();

			service().set(BusSetting.RETENTION_MAX_AGE, Duration.ofDays(7)).start().close();
			assertThat(plain.retention().trim()).isOne();

			service().set(BusSetting.RETENTION_MAX_SIZE, 1L << 20).start().close();
			assertThat(plain.retention().trim()).as("a size leaves the age alone").isZero();

			service().set(BusSetting.RETENTION_MAX_SIZE, 1L).start().close();
			assertThat(plain.retention().trim()).isEqualTo(2);
		}
	}

	@Test
	void busKeepsADayUntilSomebodySaysOtherwise() {
		try (Bus plain = service().start()) {
			sendDaysAgo(plain, 2, 0);
			assertThat(plain.retention().trim()).isOne();
		}
	}

	@Test
	void serviceThatSetsALimitTrimsByItWhateverIsStored() {
		try (Bus strict = service().set(BusSetting.RETENTION_MAX_AGE, Duration.ofDays(3)).start();
				Bus plain = service().start()) {
			service().set(BusSetting.RETENTION_MAX_AGE, BusSetting.ANY_AGE).start().close();
			sendDaysAgo(plain, 4_000, 2);
			assertThat(plain.retention().trim()).isZero();
			assertThat(strict.retention().trim()).isOne();
		}
	}

	@Test
	void functionOfTheFirstReleaseIsHeldToEachStoredLimit() {
		try (Bus bus = service().set(BusSetting.RETENTION_MAX_AGE, BusSetting.ANY_AGE)
			.set(BusSetting.RETENTION_MAX_SIZE, BusSetting.ANY_SIZE)
			.start()) {
			sendDaysAgo(bus, 32, 31, 29, 0);
		}
		assertThat(this.database.queryLong(TRIM_AS_RELEASED)).isZero();
		assertThat(this.database.queryLong("SELECT entries FROM fastbus_log.trim(30000, NULL, NULL, 1)")).isOne();

		service().set(BusSetting.RETENTION_MAX_AGE, Duration.ofDays(30)).start().close();
		assertThat(this.database.queryLong("SELECT entries FROM fastbus_log.trim(30000, NULL, NULL, 0)")).isZero();
		assertThat(this.database.queryLong(TRIM_AS_RELEASED)).isOne();

		service().set(BusSetting.RETENTION_MAX_SIZE, 1L).start().close();
		assertThat(this.database.queryLong(TRIM_AS_RELEASED)).isEqualTo(2);
	}

	@Test
	void limitsAreStoredOnceABackgroundStartIsReady() {
		String role = this.database.createRole("secret");
		PostgresStore store = PostgresStore.at(this.database.url(), role, "secret")
			.startupMode(StartupMode.BACKGROUND)
			.schemaMode(SchemaMode.NONE)
			.build();
		service().start().close();
		this.database.execute(
				"GRANT USAGE ON SCHEMA fastbus_log TO " + role + "; GRANT ALL ON ALL TABLES IN SCHEMA fastbus_log TO "
						+ role + "; ALTER ROLE " + role + " CONNECTION LIMIT 0");
		Bus bus = BusBuilder.on(store).set(BusSetting.RETENTION_MAX_SIZE, 4096L).start();
		try (bus) {
			assertThat(store.whyNotReady()).isPresent();
			this.database.execute("ALTER ROLE " + role + " CONNECTION LIMIT -1");
			await().until(
					() -> this.database.queryLong("SELECT coalesce(max_bytes, 0) FROM fastbus_log.retention") == 4096);
		}
	}

	private BusBuilder service() {
		return BusBuilder
			.on(PostgresStore.at(this.database.url(), this.database.username(), this.database.password()).build());
	}

	private void sendDaysAgo(Bus bus, int... days) {
		for (int i = 0; i < days.length; i++) {
			bus.broadcaster().broadcast("orders", "o-" + i).await(Duration.ofSeconds(30));
			this.database.execute("UPDATE fastbus_log.batch SET created_at = now() - interval '" + days[i]
					+ " days' WHERE last_sequence = " + (i + 1));
		}
	}

}
