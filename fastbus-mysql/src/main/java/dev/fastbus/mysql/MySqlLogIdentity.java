package dev.fastbus.mysql;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcUrl;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Names a log by the random id in its table, and its address by a hash of the URL.
 *
 * @param database where the log is
 */
record MySqlLogIdentity(MySqlDatabase database) implements LogIdentity {

	// A copy of the database has the same id, but is another bus.
	private static final String ID = "SELECT id, CAST(DATABASE() AS BINARY) AS name FROM ${prefix}_bus";

	@Override
	public String id(Deadline deadline) {
		return this.database.run(ConnectionPurpose.READ, deadline, ID, (results) -> {
			Row row = results.row();
			return row.id("id") + "/" + row.text("name").replaceAll("\\p{Cntrl}", "?") + "/" + this.database.prefix();
		});
	}

	@Override
	public @Nullable String address() {
		String url = this.database.jdbc().url();
		return (url != null) ? new JdbcUrl(url).digest() + "/" + this.database.prefix() : null;
	}

}
