package dev.fastbus.mysql;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.UUID;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * The current row of a result, with the inverse of {@link Sql}'s conversions.
 *
 * @param rows the result
 */
record Row(ResultSet rows) {

	boolean has(String column) throws SQLException {
		return this.rows.getObject(column) != null;
	}

	long number(String column) throws SQLException {
		return this.rows.getLong(column);
	}

	@Nullable Long numberOrNull(String column) throws SQLException {
		return has(column) ? number(column) : null;
	}

	int count(String column) throws SQLException {
		return this.rows.getInt(column);
	}

	boolean flag(String column) throws SQLException {
		return number(column) != 0;
	}

	byte[] bytes(String column) throws SQLException {
		return this.rows.getBytes(column);
	}

	byte @Nullable [] bytesOrNull(String column) throws SQLException {
		return this.rows.getBytes(column);
	}

	String text(String column) throws SQLException {
		return new String(bytes(column), StandardCharsets.UTF_8);
	}

	@Nullable String textOrNull(String column) throws SQLException {
		return has(column) ? text(column) : null;
	}

	UUID id(String column) throws SQLException {
		ByteBuffer bytes = ByteBuffer.wrap(bytes(column));
		return new UUID(bytes.getLong(), bytes.getLong());
	}

	Duration duration(String column) throws SQLException {
		return Duration.of(number(column), ChronoUnit.MICROS);
	}

	Instant time(String column) throws SQLException {
		return Instant.EPOCH.plus(duration(column));
	}

	Position position() throws SQLException {
		return position("");
	}

	/** Reads the columns {@code sequence} and {@code batch_id} that have a prefix. */
	Position position(String prefix) throws SQLException {
		return Position.of(number(prefix + "sequence"), number(prefix + "batch_id"));
	}

	/**
	 * Makes a value from a row.
	 *
	 * @param <T> the value
	 */
	@FunctionalInterface
	interface Reader<T> {

		T read(Row row) throws SQLException;

	}

}
