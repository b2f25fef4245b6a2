package dev.fastbus.broadcast;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

import dev.fastbus.ExpectedSequence;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * The encoded messages of one call. They are never split, and share one ticket and one
 * outcome. A unit is filled in by the caller's thread and then handed to a writer through
 * its source's lock.
 */
public final class Unit {

	// The unit, its list, and its place in a queue.
	private static final int OVERHEAD = 104;

	// A unit of one message keeps no list, which a long queue would pay for in garbage
	// collection and the writer in cache misses.
	private final @Nullable LogMessage only;

	private final List<LogMessage> several;

	private final int count;

	private final boolean text;

	private final Conditions conditions;

	private final long size;

	private final long weight;

	private long ticket;

	private long acceptedAt;

	private @Nullable SettableReceipt receipt;

	// Belongs to the UnitQueue that holds the unit.
	@Nullable Unit next;

	/**
	 * Creates a unit.
	 * @param messages at least one message
	 * @param text whether all payloads were given as text or JSON, and so go back to
	 * error handlers as strings
	 * @param conditions what the log must check first
	 */
	public Unit(List<LogMessage> messages, boolean text, Conditions conditions) {
		this.count = messages.size();
		this.only = (this.count == 1) ? messages.get(0) : null;
		this.several = (this.count == 1) ? List.of() : messages;
		this.text = text;
		this.conditions = conditions;
		long size = 0;
		long weight = OVERHEAD + conditions.weight();
		for (int i = 0; i < messages.size(); i++) {
			size += messages.get(i).size();
			weight += messages.get(i).weight();
		}
		this.size = size;
		this.weight = weight;
	}

	public static int count(List<Unit> units) {
		int count = 0;
		for (Unit unit : units) {
			count += unit.count();
		}
		return count;
	}

	public static long size(List<Unit> units) {
		long size = 0;
		for (Unit unit : units) {
			size += unit.size();
		}
		return size;
	}

	public List<LogMessage> messages() {
		return (this.only != null) ? List.of(this.only) : this.several;
	}

	public LogMessage message(int index) {
		return (this.only != null && index == 0) ? this.only : this.several.get(index);
	}

	public boolean isText() {
		return this.text;
	}

	public Conditions conditions() {
		return this.conditions;
	}

	public int count() {
		return this.count;
	}

	public long size() {
		return this.size;
	}

	/**
	 * Estimates the heap that the unit keeps alive, apart from its receipt.
	 * @return the weight in bytes
	 */
	public long weight() {
		return this.weight;
	}

	long sizeInBatch() {
		return LogAppender.sizeInBatch(messages(), this.conditions.key() != null);
	}

	/**
	 * Numbers the unit. A source does this before its writer can see the unit.
	 * @param ticket higher than that of every earlier unit of the same writer id
	 * @param nanoTime when the unit was accepted
	 */
	public void accepted(long ticket, long nanoTime) {
		this.ticket = ticket;
		this.acceptedAt = nanoTime;
	}

	public long ticket() {
		return this.ticket;
	}

	public long acceptedAt() {
		return this.acceptedAt;
	}

	public @Nullable SettableReceipt receipt() {
		return this.receipt;
	}

	public void setReceipt(@Nullable SettableReceipt receipt) {
		this.receipt = receipt;
	}

	/**
	 * Returns messages that, sent as a unit, ask for the same as this one did.
	 */
	List<OutgoingMessage> toOutgoing() {
		List<OutgoingMessage> result = new ArrayList<>(count());
		for (LogMessage message : messages()) {
			int index = result.size();
			OutgoingMessage outgoing = toOutgoing(message);
			if (index == 0 && this.conditions.key() != null) {
				outgoing = outgoing.withIdempotencyKey(this.conditions.key());
			}
			// Expectations hold for the whole unit, so it doesn't matter who carries
			// which.
			if (index < this.conditions.expectations().size()) {
				Expectation expected = this.conditions.expectations().get(index);
				outgoing = outgoing.withExpectedSequence((expected.channel() != null)
						? ExpectedSequence.ofChannel(expected.channel(), expected.sequence())
						: ExpectedSequence.ofBus(expected.sequence()));
			}
			result.add(outgoing);
		}
		return result;
	}

	private OutgoingMessage toOutgoing(LogMessage message) {
		OutgoingMessage outgoing = OutgoingMessage.of(message.channel(),
				this.text ? new String(message.payload(), StandardCharsets.UTF_8) : message.payload());
		for (Map.Entry<String, String> header : message.headers().entrySet()) {
			outgoing = outgoing.withHeader(header.getKey(), header.getValue());
		}
		if (message.expiresAt() == LogMessage.NEVER) {
			return outgoing;
		}
		return outgoing
			.withTimeToLive(Duration.ofMillis(Math.max(1, message.expiresAt() - System.currentTimeMillis())));
	}

	/**
	 * What the log checks before it stores a unit.
	 *
	 * @param key the unit's idempotency key, if it has one
	 * @param expectations at most one for each message
	 */
	public record Conditions(@Nullable String key, List<Expectation> expectations) {

		/** The conditions of an ordinary unit. */
		public static final Conditions NONE = new Conditions(null, List.of());

		private static final int OVERHEAD = 104;

		private static final int EXPECTATION_OVERHEAD = 32;

		private long weight() {
			if (this.key == null && this.expectations.isEmpty()) {
				return 0;
			}
			long weight = OVERHEAD + ((this.key != null) ? LogMessage.weight(this.key) : 0);
			for (Expectation expected : this.expectations) {
				weight += EXPECTATION_OVERHEAD
						+ ((expected.channel() != null) ? LogMessage.weight(expected.channel()) : 0);
			}
			return weight;
		}

	}

}
