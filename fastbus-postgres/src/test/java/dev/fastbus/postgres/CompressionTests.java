package dev.fastbus.postgres;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * The embedded server has no lz4. The tag has these run on an installed one as well.
 */
@Tag("storage")
@Tag("failover")
class CompressionTests {

	private static final List<String> ORDERS = IntStream.range(0, 2000)
		.mapToObj((i) -> "{\"order\":" + i + ",\"state\":\"shipped\",\"carrier\":\"post\"}")
		.toList();

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void largeBatchIsCompressedWithLz4OrNotAtAllAndReadsAsItWasSent() {
		assertThat(storeOrders()).isEqualTo(hasLz4() ? "lz4" : "none");
		assertThat(texts(this.log)).isEqualTo(ORDERS);
		assertThat(this.database
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence"))
			.isEqualTo(ORDERS);
		Page slice = this.log.read(new Read(this.log.range(soon()).floor(), 2000, ChannelPattern.ALL, 1, false),
				soon());
		int sliced = (int) slice.end().sequence();
		assertThat(sliced).isBetween(1, 1999);
		assertThat(texts(slice.batches())).isEqualTo(ORDERS.subList(0, sliced));
		assertThat(texts(readAfter(this.log, slice.end()).batches())).endsWith(ORDERS.get(1999));
	}

	// Each slice decompresses the batch from its start.
	@Test
	void compressedBatchComesInFewSlicesHoweverLargeItIs() {
		assumeTrue(hasLz4(), "this server has no lz4");
		List<String> texts = IntStream.range(0, 2000).mapToObj((i) -> i + "x".repeat(1000)).toList();
		store(this.log, texts.stream().map((text) -> message("orders", text)).toArray(LogMessage[]::new));

		List<String> read = new ArrayList<>();
		int slices = 0;
		for (Position at = this.log.range(soon()).floor(); at.sequence() < texts.size(); slices++) {
			Page page = this.log.read(new Read(at, texts.size(), ChannelPattern.ALL, 1, false), soon());
			read.addAll(texts(page.batches()));
			at = page.end();
		}

		assertThat(read).isEqualTo(texts);
		assertThat(slices).isBetween(16, 40);
	}

	@Test
	void migrationBehindABackupHoldsUpNoAppendAndSaysWhatToRunLater() throws Exception {
		assumeTrue(hasLz4(), "this server has no lz4");
		this.database.execute("ALTER TABLE fastbus_log.batch ALTER body SET STORAGE EXTERNAL");
		CompletableFuture<String> warning;
		try (Connection backup = this.database.connect(); Statement statement = backup.createStatement()) {
			backup.setAutoCommit(false);
			statement.execute("LOCK TABLE fastbus_log.batch IN ACCESS SHARE MODE");
			warning = CompletableFuture.supplyAsync(this::migrate, (task) -> new Thread(task).start());
			while (!warning.isDone()) {
				assertThat(this.database.queryLong("SELECT count(*) FROM pg_locks l JOIN pg_database d "
						+ "ON d.oid = l.database WHERE datname = current_database() AND NOT granted"))
					.isZero();
				assertThat(storeOrders()).isEqualTo("none");
			}
		}
		this.database.execute(warning.get().replaceFirst(".*run: ", ""));
		assertThat(storeOrders()).isEqualTo("lz4");
	}

	private String migrate() {
		try (InputStream script = getClass().getResourceAsStream("migration/V4.21__compressed_bodies.sql");
				Connection connection = this.database.connect();
				Statement statement = connection.createStatement()) {
			statement.execute(this.opened.schema().qualify(new String(script.readAllBytes(), StandardCharsets.UTF_8)));
			return statement.getWarnings().getMessage();
		}
		catch (IOException | SQLException ex) {
			throw new IllegalStateException(ex);
		}
	}

	/** Returns how the batch was compressed. */
	private String storeOrders() {
		store(this.log, ORDERS.stream().map((order) -> message("orders", order)).toArray(LogMessage[]::new));
		return this.database
			.queryStrings("SELECT coalesce(pg_column_compression(body), 'none') FROM fastbus_log.batch "
					+ "ORDER BY last_sequence DESC LIMIT 1")
			.get(0);
	}

	private boolean hasLz4() {
		return this.database.queryLong(
				"SELECT count(*) FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)") > 0;
	}

}
