package dev.fastbus.postgres;

import java.util.regex.Pattern;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcUrl;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Names a log by the random id in its schema, and its address by a hash of the URL.
 */
public final class PostgresLogIdentity implements LogIdentity {

	// A copy of the database or the schema has the same id, but is another bus.
	private static final String ID = "SELECT id || '/' || current_database() FROM ${schema}.identity";

	private static final Pattern CONTROLS = Pattern.compile("\\p{Cntrl}");

	private final PostgresDatabase database;

	public PostgresLogIdentity(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public String id(Deadline deadline) {
		String id = this.database.call(ConnectionPurpose.READ, deadline,
				(session) -> session.queryRow(ID, (row) -> row.getString(1)));
		return CONTROLS.matcher(id).replaceAll("?") + "/" + this.database.schema().name();
	}

	@Override
	public @Nullable String address() {
		String url = this.database.url();
		return (url != null) ? new JdbcUrl(url).digest() + "/" + this.database.schema().name() : null;
	}

}
