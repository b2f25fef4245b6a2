package dev.fastbus.mysql;

import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.CompletionStage;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;

/**
 * The log in MySQL or MariaDB. A write is one call of a procedure that commits by itself,
 * so no lock is held across a round trip. The procedures, and with them the log's rules,
 * are in the migration {@code V1__log.sql}.
 *
 * @param database where it is
 * @param poller gives its hints
 */
record MySqlMessageLog(MySqlDatabase database, Poller poller) implements MessageLog {

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		if (append.messages().isEmpty() == (append.notice() == null)) {
			throw new IllegalArgumentException("A batch must have either messages or a notice");
		}
		AppendResult result = this.database.jdbc()
			.call(ConnectionPurpose.WRITE, deadline, (session) -> Appends.append(session, append, deadline));
		this.poller.appended();
		return result;
	}

	@Override
	public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		return this.database.write(ConnectionPurpose.WRITE, deadline, "fence",
				(results) -> Appends.fence(results.row()), writer, generation, permanent);
	}

	@Override
	public Page read(Read read, Deadline deadline) {
		Page page = this.database.jdbc()
			.call(read.live() ? ConnectionPurpose.LIVE : ConnectionPurpose.REPLAY, deadline,
					(session) -> Reads.read(session.sql(), read));
		if (read.live() && page.end().sequence() > read.after().sequence()) {
			this.poller.sawTraffic();
		}
		return page;
	}

	@Override
	public LogRange range(Deadline deadline) {
		return this.database.jdbc().call(ConnectionPurpose.READ, deadline, (session) -> Reads.range(session.sql()));
	}

	@Override
	public Seek seek(Instant time, Deadline deadline) {
		return this.database.call(ConnectionPurpose.READ, deadline, "seek", (results) -> {
			Row row = results.row();
			return new Seek(row.position(), row.flag("expired"));
		}, time);
	}

	@Override
	public Watch watch(Runnable hint) {
		return this.poller.watch(hint);
	}

	@Override
	public CompletionStage<Position> ready() {
		return this.database.jdbc().ready();
	}

}
