package dev.fastbus.cache;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.receive.Instances;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.beans.factory.DisposableBean;
import org.springframework.jdbc.core.JdbcTemplate;

import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class CacheFaultTests {

	@RegisterExtension
	private final Instances instances = new Instances();

	private FaultProxy proxy;

	@BeforeEach
	void startProxy() {
		this.proxy = this.instances.closing(FaultProxy.start(this.instances.port()));
	}

	@Test
	void thousandReadsOnEachOfThreeInstancesLoadOnceOnEach() {
		List<Shop> shops = Stream.generate(() -> Shop.start(this.instances)).limit(3).toList();

		for (int i = 0; i < 1000; i++) {
			shops.forEach((shop) -> shop.prices().get(1));
		}

		assertThat(shops).extracting((shop) -> shop.prices().loads()).containsExactly(1, 1, 1);
	}

	@Test
	void instanceThatLosesTheBusReadsThroughPastTheBoundAndThenCachesAgain() {
		Shop writer = Shop.start(this.instances);
		Shop reader = withBusThroughProxy("fastbus.cache.max-staleness=500ms");
		eventually().until(() -> reader.prices().get(1) != null && reader.cache().get(1) != null);

		this.proxy.silence();
		writer.inTransaction(() -> writer.prices().set(1, "new"));

		assertNoOldValueAfter(Duration.ofMillis(500), reader);
		assertThat(reader.instance().count("cache.read.throughs")).isPositive();
		reader.prices().set(2, "written in the outage");
		assertThat(reader.prices().get(2)).isEqualTo("written in the outage");

		this.proxy.restore();
		eventually().until(() -> reader.prices().get(1) != null && reader.cache().get(1) != null);
		assertThat(reader.prices().get(1)).isEqualTo("new");
	}

	@Test
	void evictionCommitsWithItsTransactionThoughItsInstanceNeverReachesTheBusAgain() {
		Shop reader = Shop.start(this.instances, "fastbus.cache.max-staleness=500ms");
		Shop writer = withBusThroughProxy("fastbus.cluster.lease=1h");
		writer.inTransaction(() -> writer.prices().set(2, "so that it knows the database"));
		reader.prices().get(1);

		this.proxy.refuse();
		writer.inTransaction(() -> writer.prices().set(1, "new"));

		assertNoOldValueAfter(Duration.ofMillis(500), reader);
		eventually().until(() -> reader.instance().count("cache.evictions", "cause", "remote") == 2);
	}

	@Test
	void evictionCommitsWithItsTransactionThoughItsInstanceHasYetToFindTheBus() {
		Shop reader = Shop.start(this.instances, "fastbus.cache.max-staleness=500ms");
		this.proxy.refuse();
		Shop writer = withBusThroughProxy("fastbus.startup.mode=background");
		eventually().until(() -> reader.prices().get(1) != null && reader.cache().get(1) != null);

		writer.inTransaction(() -> writer.prices().set(1, "new"));

		assertNoOldValueAfter(Duration.ofMillis(500), reader);
	}

	@Test
	void evictionThatIsStuckInStagingStopsEveryCache() throws SQLException {
		Shop reader = Shop.start(this.instances, "fastbus.cache.max-staleness=500ms");
		Shop writer = Shop.start(this.instances);
		reader.prices().get(1);

		try (Connection connection = this.instances.database().connect();
				Statement lock = connection.createStatement()) {
			lock.execute("BEGIN; SELECT FROM fastbus_log.bus FOR UPDATE");
			writer.inTransaction(() -> writer.prices().set(1, "new"));

			assertNoOldValueAfter(Duration.ofMillis(500), reader);
		}
	}

	@Test
	void memberThatLapsesWithAnEvictionUnsentHasTheCachesCleared() {
		Shop reader = Shop.start(this.instances, "fastbus.cache.max-staleness=500ms");
		Shop writer = withBusThroughProxy("fastbus.cluster.lease=1s");
		reader.prices().get(1);

		this.proxy.refuse();
		writer.prices().set(1, "new");

		assertNoOldValueAfter(Duration.ofMillis(1500), reader);
		eventually().until(() -> reader.instance().count("cache.clears", "cause", "gap") > 0);
		eventually().until(() -> reader.prices().get(1) != null && reader.cache().get(1) != null);
	}

	@Test
	void memberThatLivesButCannotSendStopsTheOthersCachesAfterALease() {
		Shop reader = Shop.start(this.instances, "fastbus.cache.max-staleness=500ms");
		Shop writer = Shop.start(this.instances, "fastbus.cluster.lease=1s");
		reader.prices().get(1);

		writer.instance().bus().outboxes().stop();
		writer.prices().set(1, "new");

		assertNoOldValueAfter(Duration.ofMillis(1500), reader);
		assertThat(writer.instance().registry().get("fastbus.internal.lost").functionCounter().count()).isEqualTo(1);
	}

	@Test
	void memberThatStopsHasTheCachesClearedOnlyIfAnEvictionIsUnsent() {
		Shop reader = Shop.start(this.instances, "fastbus.cluster.lease=500ms");
		Shop clean = Shop.start(this.instances, "fastbus.cluster.lease=1h");
		Shop unclean = Shop.start(this.instances, "fastbus.cluster.lease=1h");
		reader.prices().get(1);

		clean.prices().set(2, "new");
		clean.instance().context().stop();
		assertThat(this.instances.database().queryLong("SELECT count(*) FROM fastbus_log.member")).isEqualTo(2);
		assertThat(reader.instance().count("cache.clears")).isZero();

		unclean.instance().bus().outboxes().stop();
		unclean.prices().set(1, "new");
		unclean.instance().context().stop();
		eventually().until(() -> reader.instance().count("cache.clears", "cause", "gap") > 0);
		assertThat(reader.prices().get(1)).isEqualTo("new");
	}

	@Test
	void commitThatTakesEffectAfterItsCallerGaveUpEvictsOnItsOwnInstanceToo() {
		Shop.createTable(this.instances.database());
		TestDatabase database = this.instances.database();
		Shop shop = new Shop(this.instances.start(this.proxy.port(),
				(builder) -> Shop.configure(builder).with(busAt(database.url()))));
		Held commit = this.proxy.holdNext("COMMIT");
		CompletableFuture<?> write = CompletableFuture.runAsync(() -> shop.inTransaction(() -> {
			shop.instance().bean(JdbcTemplate.class).execute((Connection connection) -> {
				connection.setNetworkTimeout(Runnable::run, 1000);
				return null;
			});
			shop.prices().set(1, "new");
		}));
		assertThat(write).failsWithin(TestInstance.TIMEOUT);
		shop.reach(shop);
		assertThat(shop.prices().get(1)).isEqualTo("old");

		commit.release();

		eventually().until(() -> shop.prices().get(1).equals("new"));
	}

	@Test
	void evictionNeverFailsATransactionThatCannotStageIt() {
		TestDatabase bus = this.instances.database();
		Shop reader = Shop.start(this.instances);
		String role = bus.createRole("secret");
		bus.execute("GRANT ALL ON price TO " + role);
		Shop otherRole = Shop.start(this.instances,
				Stream
					.concat(Stream.of(busAt(bus.url())),
							Stream.of("spring.datasource.username=" + role, "spring.datasource.password=secret"))
					.toArray(String[]::new));
		TestDatabase elsewhere = this.instances.closing(TestLogs.migrated(PostgresServer.shared()));
		Shop.createTable(elsewhere);
		Shop otherDatabase = new Shop(
				this.instances.closing(Shop.configure(TestInstance.on(elsewhere)).with(busAt(bus.url())).start()));

		for (Shop writer : List.of(otherRole, otherDatabase)) {
			reader.prices().get(1);
			writer.inTransaction(() -> writer.prices().set(1, "new"));
			writer.reach(reader);
			assertThat(reader.cache().get(1)).isNull();
		}
	}

	@Test
	void beanThatEvictsAsItIsDestroyedStillReachesTheOthers() {
		Shop reader = Shop.start(this.instances);
		TestInstance writer = this.instances.start((builder) -> Shop.configure(builder.withClasses(WriteBehind.class)));
		reader.prices().get(1);

		writer.context().close();

		eventually().until(() -> reader.prices().get(1).equals("flushed"));
	}

	@Test
	void applicationsThatShareABusKeepTheirCachesApart() {
		Shop shop = Shop.start(this.instances, "spring.application.name=shop");
		Shop billing = Shop.start(this.instances, "spring.application.name=billing");
		billing.prices().get(1);

		shop.prices().set(1, "new");
		shop.reach(billing);

		assertThat(billing.cache().get(1, String.class)).isEqualTo("old");
	}

	private Shop withBusThroughProxy(String property) {
		return Shop.start(this.instances,
				Stream
					.concat(Stream.of(busAt(this.instances.database().url(this.proxy.port()))),
							Stream.of(property, "fastbus.write-timeout=1s", "fastbus.shutdown-timeout=200ms"))
					.toArray(String[]::new));
	}

	private String[] busAt(String url) {
		TestDatabase database = this.instances.database();
		return new String[] { "fastbus.datasource.url=" + url, "fastbus.datasource.username=" + database.username(),
				"fastbus.datasource.password=" + database.password() };
	}

	// The contract, not a speed: however slow the machine, a late read goes to the
	// method.
	private static void assertNoOldValueAfter(Duration bound, Shop shop) {
		Deadline deadline = Deadline.after(bound);
		eventually().until(deadline::hasPassed);
		assertThat(shop.prices().get(1)).isEqualTo("new");
	}

	record WriteBehind(Prices prices) implements DisposableBean {

		@Override
		public void destroy() {
			this.prices.set(1, "flushed");
		}

	}

}
