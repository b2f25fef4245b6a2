package dev.fastbus.jetstream;

import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberTable;
import dev.fastbus.store.MemberTable.Row;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The members, as one value of the bucket. So a renewal sees every earlier one. It also
 * passes on how far the log is known to reach, so that no server that is behind can hide
 * from this member what another has said it sent.
 */
final class JetStreamMembers implements MemberStore {

	private static final String KEY = "members";

	private static final Format<Value> FORMAT = new Format<>(
			(value, out) -> out.number(value.logOffset()).list(value.table().rows(), (row) -> write(row, out)),
			(in) -> new Value(in.number(), new MemberTable(in.list(() -> read(in)))));

	private final RecordLog log;

	private final Bucket bucket;

	private final ServerClock clock;

	JetStreamMembers(RecordLog log, Bucket bucket, ServerClock clock) {
		this.log = log;
		this.bucket = bucket;
		this.clock = clock;
	}

	@Override
	public Renewal renew(Report report, Deadline deadline) {
		Position head = this.log.tip(deadline).header().head();
		return change(deadline, (table) -> table.renew(report, head, this.clock.now(), this.clock.doubt()));
	}

	@Override
	public Roster list(Deadline deadline) {
		return change(deadline, (table) -> table.list(this.clock.now()));
	}

	@Override
	public void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline) {
		change(deadline, (table) -> {
			table.remove(id, renewedAt);
			return true;
		});
	}

	private <T> T change(Deadline deadline, Function<MemberTable, T> change) {
		return this.bucket.changeInTurn(KEY, FORMAT, deadline, (slot) -> {
			Value value = slot.confirm().orSet(() -> new Value(0, new MemberTable(List.of())));
			slot.set(new Value(this.log.reach(value.logOffset(), deadline), value.table()));
			return change.apply(value.table());
		});
	}

	private static void write(Row row, Encoder out) {
		Profile profile = row.entry().profile();
		out.id(profile.id()).text(profile.application()).text(profile.version()).text(profile.host());
		out.time(profile.startedAt()).time(row.entry().expiresAt()).position(row.entry().handled());
		out.number(row.entry().lag()).time(row.renewedAt()).optional(row.will(), out::text).time(row.due());
	}

	private static Row read(Decoder in) {
		Profile profile = new Profile(in.id(), in.text(), in.text(), in.text(), in.time());
		return new Row(new Entry(profile, in.time(), in.position(), in.number()), in.time(), in.optional(in::text),
				in.time());
	}

	private record Value(long logOffset, MemberTable table) {
	}

}
