package dev.fastbus.campaign.history;

import java.nio.ByteBuffer;

import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.ReceivedMessage;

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

	public static Event of(Kind kind, long id, int count) {
		return new Event(kind, id, 0, 0, count);
	}

	public static Event of(ReceivedMessage message) {
		long id = ByteBuffer.wrap(message.bytes()).getLong();
		Kind kind = Ids.sender(id).channel().equals(message.channel()) ? Kind.MESSAGE : Kind.WRONG_CHANNEL;
		return new Event(kind, id, message.sequence(), message.position().batchId(), 1);
	}

	public static Event of(Gap gap) {
		Kind kind = switch (gap.reason()) {
			case EXPIRED -> Kind.GAP_EXPIRED;
			case DISCARDED_BY_SENDER -> Kind.GAP_NOTICE;
			case LOG_RESET -> Kind.GAP_RESET;
			case UNDECODABLE -> throw new IllegalStateException("The campaign decodes no payload, but got " + gap);
		};
		return new Event(kind, gap.missed().orElse(-1), gap.position().sequence(), gap.position().batchId(), 1);
	}

	public static Event of(Outcome outcome, long id, int count) {
		if (outcome instanceof Outcome.Stored stored) {
			return new Event(Kind.STORED, id, stored.sequence(), stored.position().batchId(), count);
		}
		if (outcome instanceof Outcome.Discarded discarded) {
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

		/** Discarded for want of room, and so ahead of messages that were waiting. */
		OVERFLOWED,

		ROLLED_BACK, IN_DOUBT, DEFERRED, MESSAGE, WRONG_CHANNEL, GAP_EXPIRED, GAP_NOTICE, GAP_RESET,

		/** The receiver claims to have had everything through the sequence. */
		CAUGHT_UP

	}

}
