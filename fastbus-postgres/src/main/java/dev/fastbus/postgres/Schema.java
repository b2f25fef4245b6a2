package dev.fastbus.postgres;

import java.util.regex.Pattern;

/**
 * The schema that holds a log. No SQL relies on {@code search_path}: it names the schema
 * as {@code ${schema}}, in Java as in the migrations.
 *
 * @param name the name, unquoted
 */
public record Schema(String name) {

	private static final Pattern NAME = Pattern.compile("(?!pg_)[a-z_][a-z0-9_]{0,62}");

	public Schema {
		if (!isName(name)) {
			throw new IllegalArgumentException("'" + name + "' is no name for a schema");
		}
	}

	public static boolean isName(String name) {
		return NAME.matcher(name).matches();
	}

	public String quoted() {
		return '"' + this.name + '"';
	}

	/**
	 * Fills in the schema's name.
	 * @param sql a statement that has {@code ${schema}} wherever the name belongs
	 * @return the statement to send
	 */
	public String qualify(String sql) {
		return sql.replace("${schema}", quoted());
	}

}
