package dev.fastbus.campaign.history;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * What a message holds, which follows from its id alone, so that a receiver can check
 * every byte. Most of the heavy senders' messages are just their id; all others are
 * <em>varied</em>. A payload starts with its id, and one too short for that has it in a
 * header.
 */
public final class Contents {

	/** The time to live of a {@link Option#BRIEF} message. */
	public static final Duration BRIEF_LIFE = Duration.ofMillis(200);

	/** How many keys the messages that are sent in transactions have. */
	public static final int KEYS = 200;

	private static final String ID_HEADER = "id";

	// What withKey sets. Set by name, so that workers also run on 0.1.0.
	private static final String KEY_HEADER = "fastbus-key";

	private static final int ONE_VARIED_IN = 512;

	private static final int OPTION_CYCLE = 8;

	private static final int[] HEADER_CHARACTERS = "az09 \"\\{},:\n\t'éя語😀".codePoints().toArray();

	private Contents() {
	}

	public static byte[] payload(long id) {
		byte[] payload = new byte[size(id)];
		if (payload.length != Long.BYTES) {
			new SplittableRandom(~id).nextBytes(payload);
		}
		if (payload.length >= Long.BYTES) {
			ByteBuffer.wrap(payload).putLong(id);
		}
		return payload;
	}

	public static Map<String, String> headers(long id) {
		if (!isVaried(id)) {
			return Map.of();
		}
		Map<String, String> headers = new HashMap<>();
		if (size(id) < Long.BYTES) {
			headers.put(ID_HEADER, Long.toString(id));
		}
		if (Ids.sender(id).usesTransactions()) {
			headers.put(KEY_HEADER, "k" + key(id));
		}
		SplittableRandom random = new SplittableRandom(-id).split();
		for (int left = (random.nextInt(3) == 0) ? spread(random, 1, 50) : 0; left > 0; left--) {
			StringBuilder value = new StringBuilder();
			random.ints(random.nextInt(24), 0, HEADER_CHARACTERS.length)
				.forEach((i) -> value.appendCodePoint(HEADER_CHARACTERS[i]));
			headers.put("ü-" + left, value.toString());
		}
		return headers;
	}

	public static Option option(long id) {
		Sender sender = Ids.sender(id);
		if (!sender.usesOptions() && !sender.usesTransactions()) {
			return Option.NONE;
		}
		return switch (Ids.number(id) % OPTION_CYCLE) {
			case 0, 1 -> sender.usesOptions() ? Option.KEYED : Option.NONE;
			case 3 -> Option.LASTING;
			case 4 -> Option.BRIEF;
			case 6 -> sender.setsExpectations() ? Option.CONDITIONAL : Option.NONE;
			default -> Option.NONE;
		};
	}

	/**
	 * Returns the other message with the same idempotency key.
	 */
	public static long twin(long id) {
		return id ^ 1;
	}

	/**
	 * Finds the id in what a receiver got.
	 * @return the id, or -1 unless every byte and header is as it was sent
	 */
	public static long identify(byte[] payload, Map<String, String> headers) {
		try {
			long id = (payload.length >= Long.BYTES) ? ByteBuffer.wrap(payload).getLong()
					: Long.parseLong(headers.getOrDefault(ID_HEADER, ""));
			return (Arrays.equals(payload, payload(id)) && headers.equals(headers(id))) ? id : -1;
		}
		catch (NumberFormatException | IndexOutOfBoundsException ex) {
			return -1;
		}
	}

	public static int key(long id) {
		return Ids.number(id) % KEYS;
	}

	private static boolean isVaried(long id) {
		Sender sender = Ids.sender(id);
		return sender.usesOptions() || sender.usesTransactions()
				|| new SplittableRandom(id).nextInt(ONE_VARIED_IN) == 0;
	}

	private static int size(long id) {
		if (!isVaried(id)) {
			return Long.BYTES;
		}
		SplittableRandom random = new SplittableRandom(id).split();
		int perMille = random.nextInt(1_000);
		if (perMille < 100) {
			return random.nextInt(Long.BYTES);
		}
		if (perMille < 350) {
			// A batch of one such message is about to outgrow a page.
			return random.nextInt(7_880, 8_040);
		}
		if (perMille < 950) {
			return spread(random, Long.BYTES, 1 << 10);
		}
		return (perMille < 997) ? spread(random, 1 << 10, 1 << 16) : spread(random, 1 << 16, 1_100_000);
	}

	// Each order of magnitude is as likely as the next.
	private static int spread(SplittableRandom random, int least, int most) {
		return (int) (least * Math.pow((double) most / least, random.nextDouble()));
	}

	/**
	 * The option that a message is sent with.
	 */
	public enum Option {

		NONE,

		/** An idempotency key, which its twin has too. */
		KEYED,

		/** A time to live that outlasts the campaign. */
		LASTING,

		/** A time to live that may end before a receiver gets to it. */
		BRIEF,

		/** The expectation of its channel's last sequence, as its worker has seen it. */
		CONDITIONAL

	}

}
