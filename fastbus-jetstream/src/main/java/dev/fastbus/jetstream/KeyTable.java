package dev.fastbus.jetstream;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.jetstream.Header.Keyed;
import dev.fastbus.jetstream.RemoteStream.Stored;
import dev.fastbus.store.Append;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The idempotency keys that are taken. Batches with keys form a chain, which goes on in
 * the bucket where they have been trimmed. A process follows it only when it has a key to
 * check, and only back to what it has read before. One thread at a time may ask.
 */
final class KeyTable {

	/** What a claim takes in the bucket. */
	static final int CLAIM_SIZE = 40;

	private static final int MAX_KEYS = 1_000_000;

	private static final int MAX_PURGED = 100;

	private static final String PREFIX = "keys.";

	private static final Format<Claims> FORMAT = new Format<>(Claims::write, Claims::read);

	private final RecordLog log;

	private final Bucket bucket;

	private final ServerClock clock;

	private final Map<UUID, Claim> claims = new HashMap<>();

	private Keyed readThrough = Keyed.NONE;

	// Outlasts a call that runs out of time, so that the next one gets further.
	private @Nullable CatchUp catchUp;

	private int sweepAt = 1024;

	KeyTable(RecordLog log, Bucket bucket, ServerClock clock) {
		this.log = log;
		this.bucket = bucket;
		this.clock = clock;
	}

	static Key keyOf(Append.Key key, Instant now) {
		boolean endless = key.window().toSeconds() >= Long.MAX_VALUE / 2000;
		return new Key(digest(key.value()), key.index(),
				endless ? Long.MAX_VALUE : now.toEpochMilli() + key.window().toMillis());
	}

	private static UUID digest(String key) {
		try {
			Decoder hash = new Decoder(
					MessageDigest.getInstance("SHA-256").digest(key.getBytes(StandardCharsets.UTF_8)), 0);
			return hash.id();
		}
		catch (NoSuchAlgorithmException ex) {
			throw new IllegalStateException(ex);
		}
	}

	/** Returns the message that took a key, as of the last {@link #update}. */
	@Nullable Position originalOf(Key key, long now) {
		Claim claim = this.claims.get(key.digest());
		return (claim != null && claim.until() > now) ? claim.position() : null;
	}

	void update(LogRecord tip, Deadline deadline) {
		long now = this.clock.now().toEpochMilli();
		while (this.catchUp != null || !this.readThrough.equals(tip.header().keyed())) {
			CatchUp reading = (this.catchUp != null) ? this.catchUp : new CatchUp(tip.header().keyed());
			this.catchUp = reading;
			while (!reading.next.equals(this.readThrough) && reading.next.until() > now) {
				reading.add(load(reading.next, tip, deadline), now);
			}
			// The rest has expired, or belongs to a history that the server has lost.
			if (!reading.next.equals(this.readThrough)) {
				this.claims.clear();
			}
			this.claims.putAll(reading.claims);
			this.readThrough = reading.start;
			this.catchUp = null;
		}
		if (this.claims.size() >= this.sweepAt) {
			this.claims.values().removeIf((claim) -> claim.until() <= now);
			this.sweepAt = Math.min(MAX_KEYS, 2 * this.claims.size() + 1024);
		}
		// Forgetting a key early would let a repeat in without a word.
		if (this.claims.size() >= MAX_KEYS) {
			throw Failures.unsent("a bus on JetStream holds at most " + MAX_KEYS
					+ " idempotency keys; shorten fastbus.idempotency-window");
		}
	}

	private @Nullable Claims load(Keyed link, LogRecord tip, Deadline deadline) {
		long offset = tip.offsetOf(link.batchId());
		if (offset <= tip.header().floor().offset()) {
			Claims archived = this.bucket.read(nameOf(link), FORMAT, deadline);
			return (archived != null) ? archived : this.bucket.readCurrent(nameOf(link), FORMAT, deadline);
		}
		LogRecord record = this.log.fetch(tip, offset, deadline).get();
		return (record.hasKeys() && record.header().keyed().equals(link)) ? record.claims() : null;
	}

	/** Keeps the keys of batches that are about to be trimmed. Safe from any thread. */
	void archive(Claims claims, Deadline deadline) {
		this.bucket.put(nameOf(claims.last()), FORMAT, claims, deadline);
	}

	/**
	 * Forgets some expired keys, and tells whether more may be left. Also thread-safe.
	 */
	boolean purge(Deadline deadline) {
		long now = this.clock.now().toEpochMilli();
		long through = 0;
		int found = 0;
		for (; found < MAX_PURGED; found++) {
			Stored oldest = this.bucket.next(PREFIX + "*", through, deadline);
			if (oldest == null
					|| (oldest.bytes().length > 0 && FORMAT.fromBytes(oldest.bytes()).last().until() > now)) {
				break;
			}
			through = oldest.offset();
		}
		this.bucket.removeAll(PREFIX + "*", through, deadline);
		return found == MAX_PURGED;
	}

	private static String nameOf(Keyed link) {
		return PREFIX + Long.toHexString(link.batchId());
	}

	/**
	 * A key of a batch that has no place yet.
	 *
	 * @param digest the first half of its SHA-256
	 * @param index the place of its message in the batch
	 * @param until when it expires, in epoch milliseconds of the server's clock
	 */
	record Key(UUID digest, int index, long until) {
	}

	/**
	 * A key that is taken.
	 *
	 * @param digest the first half of its SHA-256
	 * @param position that of its message
	 * @param until when it expires
	 */
	record Claim(UUID digest, Position position, long until) {
	}

	/**
	 * The keys of one or more successive links of the chain.
	 *
	 * @param last the last of those links
	 * @param previous the link before the first
	 * @param claims the keys, in log order
	 */
	record Claims(Keyed last, Keyed previous, List<Claim> claims) {

		private void write(Encoder out) {
			this.last.write(out);
			this.previous.write(out);
			out.list(this.claims, (claim) -> out.id(claim.digest()).position(claim.position()).number(claim.until()));
		}

		private static Claims read(Decoder in) {
			return new Claims(Keyed.read(in), Keyed.read(in),
					in.list(() -> new Claim(in.id(), in.position(), in.number())));
		}

	}

	private static final class CatchUp {

		private final Map<UUID, Claim> claims = new HashMap<>();

		private final Keyed start;

		private Keyed next;

		CatchUp(Keyed start) {
			this.start = start;
			this.next = start;
		}

		void add(@Nullable Claims older, long now) {
			if (older != null) {
				older.claims()
					.stream()
					.filter((claim) -> claim.until() > now)
					.forEach((claim) -> this.claims.putIfAbsent(claim.digest(), claim));
			}
			this.next = (older != null) ? older.previous() : Keyed.NONE;
		}

	}

}
