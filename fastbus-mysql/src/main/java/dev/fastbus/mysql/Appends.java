package dev.fastbus.mysql;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * The calls that write to the log.
 */
final class Appends {

	// From here on a round trip costs less than a parameter. V4.1__large_bodies.sql says
	// why.
	private static final int LARGE_BODY = 32 * 1024;

	private Appends() {
	}

	static AppendResult append(Session session, Append append, Deadline deadline) throws SQLException {
		String expectations = searchAhead(session.sql(), append.expectations());
		LossNotice notice = append.notice();
		EncodedBatch batch = (notice != null) ? EncodedBatch.of(notice) : EncodedBatch.of(append.messages(), false);
		boolean large = batch.body().length >= LARGE_BODY;
		if (large) {
			session.sql().run("SELECT CAST(? AS BINARY) INTO @fastbus_body", Results.IGNORED, (Object) batch.body());
		}
		return session.write("append", deadline, (results) -> result(results, append), append.writer(),
				Origin.of(append.writer()), append.generation(), append.firstTicket(), append.lastTicket(),
				append.messages().size(), batch.weight(), batch.channels(), batch.offsets(),
				large ? null : batch.body(),
				Sql.json(append.keys(), (key) -> List.of(digest(key.value()), key.index(), key.window())),
				expectations);
	}

	static Fence fence(Row row) throws SQLException {
		return new Fence(row.number("generation"), row.has("last_ticket") ? stored(row) : null);
	}

	/** Returns what stands for an idempotency key, at a fixed size. */
	static byte[] digest(String key) {
		try {
			return MessageDigest.getInstance("SHA-256").digest(key.getBytes(StandardCharsets.UTF_8));
		}
		catch (NoSuchAlgorithmException ex) {
			throw new IllegalStateException(ex);
		}
	}

	// Finding a channel's last message can take the whole log. With that done beforehand,
	// other writers wait only for a search of what came since.
	private static @Nullable String searchAhead(Sql sql, List<Expectation> expectations) throws SQLException {
		List<List<Object>> rows = new ArrayList<>();
		for (Expectation expectation : expectations) {
			String channel = expectation.channel();
			rows.add((channel == null) ? List.of("", expectation.sequence(), 0, 0) : sql.call("search", (results) -> {
				Row row = results.row();
				return List.<Object>of(ChannelList.needle(channel), expectation.sequence(), row.number("searched"),
						row.number("seen"));
			}, ChannelList.needle(channel)));
		}
		return Sql.json(rows, Function.identity());
	}

	private static AppendResult result(Results results, Append append) throws SQLException {
		Row row = results.row();
		String result = row.text("result");
		return switch (result) {
			case "stored" -> stored(row);
			case "fenced" -> new AppendResult.Fenced(row.number("number"));
			case "repeated" -> repeated(results, append);
			case "unexpected" ->
				new AppendResult.Unexpected(append.expectations().get(row.count("number") - 1), row.number("sequence"));
			default -> throw new SQLException("The procedure append gave the unknown result " + result);
		};
	}

	private static AppendResult.Stored stored(Row row) throws SQLException {
		return new AppendResult.Stored(row.number("first_ticket"), row.number("last_ticket"), row.position());
	}

	private static AppendResult.Repeated repeated(Results results, Append append) throws SQLException {
		List<Map.Entry<String, Position>> taken = results
			.list((row) -> Map.entry(append.keys().get(row.count("place") - 1).value(), row.position()));
		if (taken.isEmpty()) {
			// They are listed once the lock is released.
			throw new LogException(LogException.Kind.TRANSIENT, "an idempotency key expired while it was checked",
					null);
		}
		return new AppendResult.Repeated(
				taken.stream().collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)));
	}

}
