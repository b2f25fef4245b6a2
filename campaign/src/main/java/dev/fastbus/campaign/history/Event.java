package dev.fastbus.campaign.history;

import java.util.HashMap;
import java.util.Map;

import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.ReceivedMessage;

import org.springframework.util.ClassUtils;

/**
 * Something that a worker saw happen to a run of messages with consecutive ids.
 *
 * @param kind what happened
 * @param id the first message's id; for a gap, how many entries it missed, or -1
 * @param sequence the first message's sequence, which the others follow, or 0 for none
 * @param batch the batch that its position names
 * @param count how many messages
 */
public record Event(Kind kind, long id, long sequence, long batch, int count) {

	// A header that fastbus adds to staged messages, and that only 0.1.0 shows.
	private static final String ORIGIN = "fastbus-origin";

	private static final boolean HIDES_ORIGIN = ClassUtils.isPresent("dev.fastbus.Cluster", null);

	public static Event of(Kind kind, long id, int count) {
		return new Event(kind, id, 0, 0, count);
	}

	public static Event of(ReceivedMessage message) {
		long id = Contents.identify(message.bytes(), headersOf(message));
		Kind kind = (id >= 0 && Ids.sender(id).channel().equals(message.channel())) ? Kind.MESSAGE : Kind.GARBLED;
		return new Event(kind, id, message.sequence(), message.position().batchId(), 1);
	}

	private static Map<String, String> headersOf(ReceivedMessage message) {
		if (HIDES_ORIGIN || !message.headers().containsKey(ORIGIN)) {
			return message.headers();
		}
		Map<String, String> headers = new HashMap<>(message.headers());
		headers.remove(ORIGIN);
		return headers;
	}

	public static Event of(Gap gap) {
		Kind kind = switch (gap.reason()) {
			case EXPIRED -> Kind.GAP_EXPIRED;
			case DISCARDED_BY_SENDER -> Kind.GAP_NOTICE;
			case LOG_RESET -> Kind.GAP_RESET;
			default -> Kind.GARBLED;
		};
		return new Event(kind, gap.missed().orElse(-1), gap.position().sequence(), gap.position().batchId(), 1);
	}

	public static Event of(Outcome outcome, long id, int count) {
		if (outcome instanceof Outcome.Stored stored) {
			return new Event(stored.duplicate() ? Kind.REPEATED : Kind.STORED, id, stored.sequence(),
					stored.position().batchId(), count);
		}
		if (outcome instanceof Outcome.Discarded discarded) {
			if (discarded.actualSequence().isPresent()) {
				return new Event(Kind.UNEXPECTED, id, discarded.actualSequence().getAsLong(), 0, count);
			}
			return of(switch (discarded.reason()) {
				case ROLLED_BACK -> Kind.ROLLED_BACK;
				case QUEUE_FULL -> Kind.OVERFLOWED;
				default -> Kind.DISCARDED;
			}, id, count);
		}
		return of((outcome instanceof Outcome.InDoubt) ? Kind.IN_DOUBT : Kind.DEFERRED, id, count);
	}

	boolean isContinuedBy(Event next) {
		boolean gap = this.kind == Kind.GAP_EXPIRED || this.kind == Kind.GAP_NOTICE || this.kind == Kind.GAP_RESET;
		return !gap && next.kind == this.kind && next.id == this.id + this.count && next.batch == this.batch
				&& next.sequence == ((this.sequence != 0) ? this.sequence + this.count : 0);
	}

	/**
	 * The kinds of event.
	 */
	public enum Kind {

		/** Recorded before the call, so that a kill cannot hide it. */
		ATTEMPTED,

		/** The call returned, and so did the commit of its transaction. */
		ACCEPTED,

		/** The call returned in a transaction that is not known to have committed. */
		HELD,

		REJECTED, STORED, DISCARDED,

		/** The message expects the sequence to be its channel's last. */
		EXPECTS,

		/** Beside its rejection or outcome: the failure was put down to the message. */
		REFUSED,

		/** Its key was taken, by the message at the position. */
		REPEATED,

		/** Discarded, because the sequence was its channel's last. */
		UNEXPECTED,

		/** Discarded for want of room. */
		OVERFLOWED,

		ROLLED_BACK, IN_DOUBT, DEFERRED, MESSAGE, GAP_EXPIRED, GAP_NOTICE, GAP_RESET,

		/**
		 * Received with other bytes, headers or channel than any message was sent with.
		 */
		GARBLED,

		/** Received long after its time to live. */
		OVERDUE,

		/** The receiver claims to have had everything through the sequence. */
		CAUGHT_UP,

		/**
		 * The cache gave the id as a value. For this kind and the next three, the
		 * sequence and the batch are when the call began and ended, by the clock that all
		 * processes share.
		 */
		CACHE_HIT,

		/** The cached method gave the value. */
		CACHE_MISS,

		/** The value's transaction returned from its commit. */
		CACHE_WRITE,

		/** The value's transaction was rolled back. */
		CACHE_UNDONE,

		/**
		 * Beside its write: the worker had lapsed, and the eviction could not commit with
		 * it. The others then keep no bound.
		 */
		CACHE_LAPSED

	}

}
