package dev.fastbus.mysql;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;

/**
 * Runs SQL on any connection, fastbus's or the application's. Text travels as UTF-8 bytes
 * and time as microseconds, so that no character set or time zone of the connection
 * matters.
 *
 * @param connection the connection
 * @param prefix what the names of the bus's tables and procedures begin with
 * @param maxPacket the server's {@code max_allowed_packet}
 */
record Sql(Connection connection, String prefix, long maxPacket) {

	// As good as for ever, and far inside the range of a BIGINT of microseconds.
	private static final Duration LONGEST = Duration.ofDays(365_000);

	private static final Instant LATEST = Instant.EPOCH.plus(LONGEST);

	private static final int BYTES_PER_PARAMETER = 64;

	<T extends @Nullable Object> T call(String procedure, Results.Reader<T> reader, @Nullable Object... parameters)
			throws SQLException {
		// MySQL's driver prepares no statement on the server that begins with CALL.
		return run("/* fastbus */ CALL ${prefix}_" + procedure + "("
				+ String.join(", ", Collections.nCopies(parameters.length, "?")) + ")", reader, parameters);
	}

	/**
	 * Runs a statement. It reads every result, since a procedure can fail after its
	 * first.
	 */
	<T extends @Nullable Object> T run(String sql, Results.Reader<T> reader, @Nullable Object... parameters)
			throws SQLException {
		try (PreparedStatement statement = this.connection.prepareStatement(sql.replace("${prefix}", this.prefix))) {
			// A data source may have defaults.
			statement.setMaxRows(0);
			statement.setFetchSize(0);
			bind(statement, parameters);
			Results results = new Results(statement, statement.execute());
			T value = reader.read(results);
			results.drain();
			return value;
		}
	}

	/** Runs a statement that cannot be prepared, or is not worth it. */
	void command(String sql) throws SQLException {
		try (Statement statement = this.connection.createStatement()) {
			statement.execute(sql.replace("${prefix}", this.prefix));
		}
	}

	private void bind(PreparedStatement statement, @Nullable Object[] parameters) throws SQLException {
		long size = 0;
		for (int i = 0; i < parameters.length; i++) {
			Object value = toSql(parameters[i]);
			size += BYTES_PER_PARAMETER;
			if (value instanceof byte[] bytes) {
				size += bytes.length;
				bindBytes(statement, i + 1, bytes);
			}
			else if (value instanceof Number number) {
				statement.setLong(i + 1, number.longValue());
			}
			else {
				statement.setNull(i + 1, Types.NULL);
			}
		}
		// Escaping can double it, and the server hangs up on a packet that is too large.
		if (2 * size > this.maxPacket) {
			throw SqlErrors.tooLarge(size, this.maxPacket);
		}
	}

	// MySQL's driver tells the server that setBytes gives text. The server would convert
	// that wherever the session's character set is not the client's.
	private void bindBytes(PreparedStatement statement, int index, byte[] bytes) throws SQLException {
		if (MySqlCallerConnection.isConnectorJ(this.connection)) {
			statement.setObject(index, bytes, Types.BLOB);
		}
		else {
			statement.setBytes(index, bytes);
		}
	}

	private static @Nullable Object toSql(@Nullable Object value) {
		if (value == null || value instanceof byte[] || value instanceof Long || value instanceof Integer) {
			return value;
		}
		if (value instanceof String text) {
			return text.getBytes(StandardCharsets.UTF_8);
		}
		if (value instanceof Boolean flag) {
			return flag ? 1 : 0;
		}
		if (value instanceof UUID id) {
			return bytes(id);
		}
		return (value instanceof Duration duration) ? micros(duration) : micros((Instant) value);
	}

	static long micros(Duration duration) {
		return TimeUnit.MICROSECONDS.convert((duration.compareTo(LONGEST) < 0) ? duration : LONGEST);
	}

	// Rounding down would let a search for a time take in an earlier entry.
	private static long micros(Instant time) {
		Instant inRange = time.isBefore(Instant.EPOCH) ? Instant.EPOCH : time.isAfter(LATEST) ? LATEST : time;
		return inRange.getEpochSecond() * 1_000_000 + (inRange.getNano() + 999) / 1000;
	}

	private static byte[] bytes(UUID id) {
		return ByteBuffer.allocate(2 * Long.BYTES)
			.putLong(id.getMostSignificantBits())
			.putLong(id.getLeastSignificantBits())
			.array();
	}

	/**
	 * Writes rows for {@code JSON_TABLE}, since there are no arrays.
	 * @param row gives numbers, and ids and bytes, which become hexadecimal
	 * @return {@code null} if there are none
	 */
	static <T> @Nullable String json(Collection<T> items, Function<T, List<Object>> row) {
		return items.isEmpty() ? null
				: items.stream()
					.map((item) -> row.apply(item).stream().map(Sql::json).collect(Collectors.joining(",", "[", "]")))
					.collect(Collectors.joining(",", "[", "]"));
	}

	private static String json(Object value) {
		return (toSql(value) instanceof byte[] bytes) ? '"' + HexFormat.of().formatHex(bytes) + '"'
				: String.valueOf(toSql(value));
	}

}
