package dev.fastbus.campaign;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.testbed.Partway;

/**
 * All that the campaign knows of fastbus's tables and procedures in MariaDB.
 */
final class MySqlInternals {

	static final Requests REQUESTS = new Requests("_append(", "_fence(", "_read(",
			List.of("_fence(", "_read(", "COMMIT", "COMMIT", "_trim(", "_advance_", "_renew_listeners(",
					"_renew_member(", "_stage"),
			(random) -> Partway.fraction((random.nextInt(3) == 0) ? 1 : random.nextDouble()));

	static final String HEAD = "SELECT sequence FROM fastbus_log_bus";

	static final String DURABLE_POSITION = "SELECT MIN(sequence) FROM fastbus_log_partition";

	static final String KEYED_SHARES = """
			SELECT COUNT(*) FROM fastbus_log_partition p JOIN fastbus_log_lease l ON l.name = p.name AND l.id = p.owner
			WHERE p.name = 'keyed' AND l.expires_at > UNIX_TIMESTAMP(NOW(6)) * 1000000 GROUP BY p.owner""";

	static final String STAGED_COUNT = "SELECT COUNT(*) FROM fastbus_log_staged";

	static final String APPEND = "fastbus_log_append";

	/** The conditions in the append by which it turns an attempt down. */
	static final String IS_FENCED = "p_generation < v_number";

	static final String IS_REPEAT = "p_first_ticket <= v_last_ticket";

	static final String ADVANCE = "fastbus_log_save_positions";

	/** The condition by which only a partition's owner moves it, and only once. */
	static final String IS_CURRENT = "token = v_token AND sequence = v_from_sequence AND batch_id = v_from_batch_id";

	static final String COPY_BATCHES = "CREATE TRIGGER audit AFTER INSERT ON fastbus_log_batch FOR EACH ROW "
			+ "INSERT INTO audit VALUES (NEW.first_sequence, NEW.id, NEW.notice, NEW.channels, NEW.body)";

	private MySqlInternals() {
	}

	/** Decodes a copy of a batch, with none of the product's code. */
	static Batch batch(long first, long id, boolean notice, byte[] channelList, byte[] bytes) {
		List<String> channels = new String(channelList, StandardCharsets.UTF_8).lines()
			.skip(1)
			.map((line) -> line.substring(0, line.indexOf('\t')))
			.toList();
		LongStream.Builder ids = LongStream.builder();
		for (ByteBuffer body = ByteBuffer.wrap(bytes); body.hasRemaining();) {
			int head = body.getInt();
			byte[] payload = field(body);
			body.position(body.position() + Long.BYTES * Integer.bitCount(head & 3));
			Map<String, String> headers = new HashMap<>();
			for (int left = ((head & 4) != 0) ? body.getInt() : 0; left > 0; left--) {
				headers.put(new String(field(body), StandardCharsets.UTF_8),
						new String(field(body), StandardCharsets.UTF_8));
			}
			if (channels.get(head >>> 3).startsWith(".")) {
				ids.add(-1);
			}
			else {
				ids.add((payload.length >= Long.BYTES) ? ByteBuffer.wrap(payload).getLong()
						: Long.parseLong(headers.get("id")));
			}
		}
		return new Batch(first, id, ids.build().toArray(), notice ? Set.copyOf(channels) : Set.of());
	}

	private static byte[] field(ByteBuffer body) {
		byte[] bytes = new byte[body.getInt()];
		body.get(bytes);
		return bytes;
	}

}
