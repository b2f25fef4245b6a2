package dev.fastbus.mysql;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;

/**
 * The results of one statement, in the order in which the server sent them.
 */
final class Results {

	/** Reads nothing. */
	static final Reader<Boolean> IGNORED = (results) -> true;

	private final Statement statement;

	private boolean atRows;

	private boolean taken;

	Results(Statement statement, boolean atRows) {
		this.statement = statement;
		this.atRows = atRows;
	}

	/** Reads the next result, which must have a row. */
	Row row() throws SQLException {
		ResultSet rows = next();
		if (rows == null || !rows.next()) {
			throw new SQLException("A row of fastbus's tables is missing", SqlErrors.DAMAGED);
		}
		return new Row(rows);
	}

	/** Reads the next result, if there is one. */
	<T> List<T> list(Row.Reader<T> reader) throws SQLException {
		List<T> values = new ArrayList<>();
		ResultSet rows = next();
		while (rows != null && rows.next()) {
			values.add(reader.read(new Row(rows)));
		}
		return values;
	}

	boolean changedRows() throws SQLException {
		return this.statement.getUpdateCount() > 0;
	}

	void drain() throws SQLException {
		while (this.atRows) {
			this.atRows = this.statement.getMoreResults();
		}
	}

	private @Nullable ResultSet next() throws SQLException {
		if (this.taken && this.atRows) {
			this.atRows = this.statement.getMoreResults();
		}
		this.taken = true;
		return this.atRows ? this.statement.getResultSet() : null;
	}

	/**
	 * Makes a value from the results.
	 *
	 * @param <T> the value
	 */
	@FunctionalInterface
	interface Reader<T extends @Nullable Object> {

		T read(Results results) throws SQLException;

	}

}
