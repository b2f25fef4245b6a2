package dev.fastbus.benchmarks;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;

import org.postgresql.util.ByteStreamWriter;

import org.springframework.jdbc.support.JdbcUtils;

/**
 * The peers that are a loop of inserts, on a connection for each thread, in messages per
 * second.
 */
final class PlainJdbc {

	/** Solid Cable's table shape. */
	static final String ROWS_TABLE = """
			CREATE TABLE messages (id bigserial PRIMARY KEY, channel bytea NOT NULL, payload bytea NOT NULL,
			                       created_at timestamp(6) NOT NULL, channel_hash bigint NOT NULL);
			CREATE INDEX ON messages (channel);
			CREATE INDEX ON messages (channel_hash);
			CREATE INDEX ON messages (created_at)""";

	// As much as fastbus puts in a batch by default.
	private static final int BLOB_BYTES = 1024 * 1024;

	private PlainJdbc() {
	}

	static Rig.Measurement<Double> rows(int perInsert, int threads, Workload workload) {
		return (database, length) -> {
			database.execute(ROWS_TABLE);
			List<Connection> connections = new ArrayList<>();
			try {
				while (connections.size() < threads) {
					connections.add(database.connect());
				}
				Run run = Run.whenQuiet(length);
				long sent = Run.inParallel(connections.stream()
					.<Callable<Long>>map((connection) -> () -> insert(connection, perInsert, workload, run))
					.toList());
				return run.rate(sent, () -> database.queryLong("SELECT count(*) FROM messages"));
			}
			finally {
				connections.forEach(JdbcUtils::closeConnection);
			}
		};
	}

	static long insert(Connection connection, int perInsert, Workload workload, Run run) throws SQLException {
		try (PreparedStatement insert = connection
			.prepareStatement("INSERT INTO messages (channel, payload, channel_hash, created_at) VALUES "
					+ String.join(",", Collections.nCopies(perInsert, "(?, ?, ?, now())")))) {
			long sent = 0;
			while (run.goesOn()) {
				for (int row = 0; row < perInsert; row++, sent++) {
					String channel = workload.channel(sent);
					insert.setBytes(3 * row + 1, channel.getBytes(StandardCharsets.UTF_8));
					insert.setBytes(3 * row + 2, workload.payload(sent));
					insert.setLong(3 * row + 3, channel.hashCode());
				}
				insert.executeUpdate();
			}
			return sent;
		}
	}

	/**
	 * The limit: the payloads alone, joined before the clock starts.
	 */
	static Rig.Measurement<Double> blob(Workload workload) {
		return (database, length) -> {
			database.execute("CREATE TABLE blobs (body bytea); ALTER TABLE blobs ALTER body SET STORAGE EXTERNAL");
			int size = workload.payload(0).length;
			ByteBuffer blob = ByteBuffer.allocate(BLOB_BYTES);
			while (blob.hasRemaining()) {
				blob.put(workload.payload(blob.position() / size));
			}
			try (Connection connection = database.connect();
					PreparedStatement insert = connection.prepareStatement("INSERT INTO blobs VALUES (?)")) {
				Run run = Run.whenQuiet(length);
				long sent = 0;
				for (; run.goesOn(); sent += BLOB_BYTES / size) {
					insert.setObject(1, ByteStreamWriter.of(blob.rewind()));
					insert.executeUpdate();
				}
				return run.rate(sent, () -> database.queryLong("SELECT sum(octet_length(body)) FROM blobs") / size);
			}
		};
	}

}
