package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.store.LogException;
import org.postgresql.PGConnection;

/**
 * Tells which text a database can hold. Only the server knows: its tables differ from
 * Java's character sets. It is asked only if its encoding isn't UTF8 and the text isn't
 * ASCII.
 */
final class ServerEncoding {

	static final String UNTRANSLATABLE = "22P05";

	private ServerEncoding() {
	}

	/**
	 * Tells whether text would be read back as it was stored. On a connection in a
	 * transaction, a character that the encoding lacks aborts the transaction.
	 */
	static boolean holds(Connection connection, String text) throws SQLException {
		try {
			return isAscii(text) || !converts(name(connection)) || comesBack(connection, text);
		}
		catch (SQLException ex) {
			if (UNTRANSLATABLE.equals(ex.getSQLState())) {
				return false;
			}
			throw ex;
		}
	}

	/**
	 * Refuses text that the server would change without a word. The encodings for East
	 * Asia store a few characters as similar ones; the others refuse whatever they lack.
	 */
	static void requireUnchanged(Connection connection, Supplier<String> text) throws SQLException {
		String encoding = name(connection);
		if (encoding.startsWith("EUC_")) {
			String sent = text.get();
			if (!isAscii(sent) && !comesBack(connection, sent)) {
				throw new LogException(LogException.Kind.CONTENT, "the database's encoding, " + encoding
						+ ", would change a character in a channel, header, key or name", null);
			}
		}
	}

	static String textOf(EncodedBatch batch, Stream<String> keys) {
		return batch.channels() + Arrays.toString(batch.headers()) + keys.collect(Collectors.joining());
	}

	private static String name(Connection connection) throws SQLException {
		return String.valueOf(connection.unwrap(PGConnection.class).getParameterStatus("server_encoding"));
	}

	private static boolean converts(String encoding) {
		return !encoding.equals("UTF8") && !encoding.equals("SQL_ASCII");
	}

	private static boolean isAscii(String text) {
		return text.chars().allMatch((c) -> c < 0x80);
	}

	private static boolean comesBack(Connection connection, String text) throws SQLException {
		try (PreparedStatement statement = connection.prepareStatement("SELECT ?::text")) {
			statement.setString(1, text);
			try (ResultSet row = statement.executeQuery()) {
				return row.next() && text.equals(row.getString(1));
			}
		}
	}

}
