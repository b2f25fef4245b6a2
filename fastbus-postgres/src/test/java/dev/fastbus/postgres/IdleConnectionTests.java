package dev.fastbus.postgres;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.store.StartupMode;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;

import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.postgres.LinkFixtures.inBackground;
import static dev.fastbus.postgres.LinkFixtures.sessions;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;

class IdleConnectionTests {

	@Test
	void onlyTheReadersConnectionAndOneForTheBackgroundOutlastIdleness() throws Exception {
		PostgresSettings settings = PostgresSettings.DEFAULTS;
		try (TestDatabase database = TestLogs.migrated(PostgresServer.shared());
				JdbcDatabase<Session> opened = new JdbcDatabase<>(
						TestLogs.source(database.url(), database.username(), database.password()),
						new PostgresDialect(settings.schema(), Duration.ofMillis(300)), new PostgresSetup(settings),
						StartupMode.FAIL, settings.startupTimeout(), new Notifications(ListenMode.NEVER), (event) -> {
						})) {
			opened.start();
			List<CompletableFuture<Boolean>> calls = new ArrayList<>();
			try (var holder = database.connect(); var statement = holder.createStatement()) {
				statement.execute("SELECT pg_advisory_lock(1)");
				for (ConnectionPurpose purpose : ConnectionPurpose.values()) {
					calls.add(inBackground(() -> opened.call(purpose, soon(),
							(session) -> session.command("SELECT pg_advisory_xact_lock_shared(1)"))));
				}
				await().alias("no purpose waits for another")
					.until(() -> sessions(database, "wait_event = 'advisory'") == calls.size());
			}
			calls.forEach(CompletableFuture::join);

			await().until(() -> {
				for (ConnectionPurpose purpose : List.of(ConnectionPurpose.LIVE, ConnectionPurpose.UPKEEP,
						ConnectionPurpose.DURABLE)) {
					opened.call(purpose, soon(), (session) -> session.command("SELECT 1"));
				}
				return sessions(database, "application_name LIKE 'fastbus%'") == 2;
			});
			boolean answered = opened.call(ConnectionPurpose.WRITE, soon(), (session) -> session.command("SELECT 1"));
			assertThat(answered).isTrue();
		}
	}

}
