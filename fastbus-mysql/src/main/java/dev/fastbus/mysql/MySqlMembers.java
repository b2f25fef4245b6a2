package dev.fastbus.mysql;

import java.sql.SQLException;
import java.time.Instant;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.MemberStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The table of members. It shares the connection that looks for staged messages.
 *
 * @param database where it is
 */
record MySqlMembers(MySqlDatabase database) implements MemberStore {

	@Override
	public Renewal renew(Report report, Deadline deadline) {
		Profile profile = report.profile();
		Position handled = report.handled();
		Will will = report.will();
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "renew_member", MySqlMembers::renewal,
				profile.id(), profile.application(), profile.version(), profile.host(), profile.startedAt(),
				report.lease(), (handled != null) ? handled.sequence() : null,
				(handled != null) ? handled.batchId() : null, (will != null) ? will.channel() : null,
				(will != null) ? will.unsentFor() : null, (will != null) ? will.sentThrough() : null, MAX_LAPSED);
	}

	private static Renewal renewal(Results results) throws SQLException {
		Row own = results.row();
		return new Renewal(own.time("renewed_at"), own.number("behind"), own.count("members"), own.duration("overdue"),
				results.list((row) -> new Lapsed(row.id("id"), row.time("renewed_at"), row.textOrNull("will"))));
	}

	@Override
	public Roster list(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline, "list_members",
				(results) -> new Roster(results.row().time("moment"), results.list(MySqlMembers::entry)));
	}

	private static Entry entry(Row row) throws SQLException {
		return new Entry(new Profile(row.id("id"), row.text("application"), row.text("version"), row.text("host"),
				row.time("started_at")), row.time("expires_at"), row.position(), row.number("behind"));
	}

	@Override
	public void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline) {
		this.database.run(ConnectionPurpose.UPKEEP, deadline,
				"DELETE FROM ${prefix}_member WHERE id = ? AND renewed_at = COALESCE(?, renewed_at)", Results.IGNORED,
				id, renewedAt);
	}

}
