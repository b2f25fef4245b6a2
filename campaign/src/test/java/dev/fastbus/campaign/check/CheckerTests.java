package dev.fastbus.campaign.check;

import org.junit.jupiter.api.Test;

import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Sender;

import static dev.fastbus.campaign.check.Story.NOTICE;
import static dev.fastbus.campaign.history.Event.Kind.ACCEPTED;
import static dev.fastbus.campaign.history.Event.Kind.CAUGHT_UP;
import static dev.fastbus.campaign.history.Event.Kind.DEFERRED;
import static dev.fastbus.campaign.history.Event.Kind.DISCARDED;
import static dev.fastbus.campaign.history.Event.Kind.GAP_EXPIRED;
import static dev.fastbus.campaign.history.Event.Kind.GAP_NOTICE;
import static dev.fastbus.campaign.history.Event.Kind.GAP_RESET;
import static dev.fastbus.campaign.history.Event.Kind.GARBLED;
import static dev.fastbus.campaign.history.Event.Kind.HELD;
import static dev.fastbus.campaign.history.Event.Kind.IN_DOUBT;
import static dev.fastbus.campaign.history.Event.Kind.OVERDUE;
import static dev.fastbus.campaign.history.Event.Kind.OVERFLOWED;
import static dev.fastbus.campaign.history.Event.Kind.REFUSED;
import static dev.fastbus.campaign.history.Event.Kind.REJECTED;
import static dev.fastbus.campaign.history.Event.Kind.REPEATED;
import static dev.fastbus.campaign.history.Event.Kind.ROLLED_BACK;
import static dev.fastbus.campaign.history.Event.Kind.STORED;
import static dev.fastbus.campaign.history.Event.Kind.UNEXPECTED;
import static org.assertj.core.api.Assertions.assertThat;

/** Each rule is shown a history that keeps it, and near misses that break it. */
class CheckerTests {

	@Test
	void storedMeansOneCopyAtItsPosition() {
		keeps(retry().sends(ACCEPTED).isTold(0, 1).log(0));
		breaks(Rule.LOST, retry().sends(ACCEPTED, STORED));
		breaks(Rule.LOST, retry().sends(ACCEPTED).isTold(0, 1).log(NOTICE, 0));
		breaks(Rule.DUPLICATE, retry().sends(ACCEPTED, STORED).log(0, 0));
	}

	@Test
	void onlyALaggingStandbyExcusesALoss() {
		keeps(retry().sends(ACCEPTED).isTold(0, -1).tail(true, 0));
		breaks(Rule.LOST, retry().sends(ACCEPTED).isTold(0, -1).tail(false, 0));
		breaks(Rule.LOST, retry().sends(ACCEPTED, STORED).sends(ACCEPTED, STORED).tail(true, 1));
	}

	@Test
	void discardedAndRejectedMeanNoCopyAndInDoubtAtMostOne() {
		keeps(retry().sends(ACCEPTED, DISCARDED).sends(ACCEPTED, IN_DOUBT).sends(ACCEPTED, IN_DOUBT).log(2));
		breaks(Rule.RESURRECTED, retry().sends(ACCEPTED, DISCARDED).log(0));
		breaks(Rule.RESURRECTED, retry().sends(REJECTED).log(0));
		breaks(Rule.RESURRECTED, retry().log(0));
		breaks(Rule.DUPLICATE, retry().sends(ACCEPTED, IN_DOUBT).log(0, 0));
	}

	@Test
	void onlyAKillExcusesAMissingOutcomeAndNeverFromTheSpool() {
		keeps(retry().sends(ACCEPTED));
		breaks(Rule.NOT_ONE_OUTCOME, retry().sends(ACCEPTED).stops(0, 0, 0, 0));
		breaks(Rule.NOT_ONE_OUTCOME, retry().sends(ACCEPTED, IN_DOUBT, DISCARDED));
		keeps(new Story(Sender.STORE_AND_FORWARD).sends(ACCEPTED).sends().log(0));
		breaks(Rule.LOST, new Story(Sender.STORE_AND_FORWARD).sends(ACCEPTED));
		breaks(Rule.LOST, new Story(Sender.STORE_AND_FORWARD).sends(ACCEPTED, DEFERRED));
	}

	@Test
	void oneThreadsMessagesKeepTheirOrder() {
		breaks(Rule.REORDERED, retry().sends(ACCEPTED).sends(ACCEPTED).log(1, 0));
	}

	@Test
	void messagesShareTheFateOfTheirTransaction() {
		keeps(new Story(Sender.SYNC_TX).sends(HELD).sends(HELD, ROLLED_BACK).commits(0).log(0));
		breaks(Rule.NOT_ATOMIC, new Story(Sender.SYNC_TX).sends(HELD).commits(0));
		breaks(Rule.NOT_ATOMIC, new Story(Sender.SYNC_TX).sends(HELD).log(0));
		keeps(new Story(Sender.RETRY_TX).sends(ACCEPTED).commits(0));
		breaks(Rule.NOT_ATOMIC, new Story(Sender.RETRY_TX).sends(HELD).log(0));
		breaks(Rule.NOT_ATOMIC, new Story(Sender.RETRY_TX).sends(HELD, ROLLED_BACK).commits(0));
	}

	@Test
	void figuresAccountForAMessageHeldInATransactionAtAKill() {
		Story story = new Story(Sender.RETRY_TX).sends(ACCEPTED).sends(HELD);
		assertThat(story.check(new Violations()).rows()).containsEntry("Messages accepted", 2L)
			.containsEntry("- with no recorded outcome at a kill", 2L);
	}

	@Test
	void noticeComesBeforeTheSendersNextMessage() {
		keeps(retry().sends(ACCEPTED, DISCARDED).sends(ACCEPTED, STORED).log(NOTICE, 1));
		breaks(Rule.NO_NOTICE, retry().sends(ACCEPTED, DISCARDED).sends(ACCEPTED, STORED).log(1, NOTICE));
	}

	@Test
	void metersAgreeWithEachOtherTheHandlerAndTheReceipts() {
		keeps(retry().sends(ACCEPTED, DISCARDED).stops(1, 0, 1, 1));
		breaks(Rule.METERS, retry().sends(ACCEPTED, DISCARDED).stops(2, 0, 1, 1));
		breaks(Rule.METERS, retry().sends(ACCEPTED, DISCARDED).stops(1, 0, 1, 0));
		breaks(Rule.METERS, retry().sends(ACCEPTED, DISCARDED).stops(1, 1, 0, 0));
	}

	@Test
	void receiverGetsEachEntryOnceAndInOrder() {
		keeps(three().log(0, NOTICE, 1).gets(0, 1).gets(GAP_NOTICE, -1, 2).gets(1, 3).gets(CAUGHT_UP, 0, 3));
		breaks(Rule.SILENT_HOLE, three().log(0, NOTICE, 1).gets(0, 1).gets(1, 3));
		breaks(Rule.SILENT_HOLE, three().log(0, 1).gets(0, 1).gets(CAUGHT_UP, 0, 2));
		breaks(Rule.WRONG_DELIVERY, three().log(0, 1).gets(0, 1).gets(0, 1));
		breaks(Rule.WRONG_DELIVERY, three().log(0, 1).gets(1, 1));
	}

	@Test
	void expiryAccountsForExactlyTheHole() {
		keeps(three().log(0, 1, 2).gets(0, 1).gets(GAP_EXPIRED, 1, 2).gets(2, 3));
		breaks(Rule.SILENT_HOLE, three().log(0, 1, 2).gets(0, 1).gets(2, 3));
		breaks(Rule.SILENT_HOLE, three().log(0, 1, 2).gets(0, 1).gets(GAP_EXPIRED, 1, 3));
		breaks(Rule.WRONG_DELIVERY, three().log(0, 1, 2).gets(0, 1).gets(GAP_EXPIRED, 2, 2));
	}

	@Test
	void leavingALostHistoryTakesAReset() {
		keeps(three().tail(true, 0).log(1, 2).gets(0, -1).gets(GAP_RESET, -1, 0).gets(1, 1).gets(2, 2));
		breaks(Rule.SILENT_HOLE, three().tail(true, 0).log(1, 2).gets(0, -1).gets(2, 2));
		breaks(Rule.WRONG_DELIVERY, three().log(0).gets(0, 1).gets(GAP_RESET, -1, 0));
		breaks(Rule.WRONG_DELIVERY, three().tail(false, 0).gets(0, -1));
	}

	@Test
	void onlyAReceiverThatMayHaveBeenInTheLostHistoryIsReset() {
		keeps(three().log(0).tail(true, 1).gets(0, 1).gets(1, -2).gets(GAP_RESET, -1, 0));
		breaks(Rule.WRONG_DELIVERY, three().log(0, 1).tail(true, 2).gets(0, 1).gets(GAP_RESET, -1, 0));
	}

	@Test
	void noticeComesAfterWhatWasQueuedAheadOfTheLoss() {
		keeps(overflow().log(0, NOTICE, 2));
		breaks(Rule.NO_NOTICE, overflow().log(NOTICE, 0, 2));
		breaks(Rule.NO_NOTICE, overflow().log(0, 2, NOTICE));
	}

	@Test
	void validMessageIsNeverRefused() {
		breaks(Rule.REFUSED, retry().sends(ACCEPTED, REFUSED, DISCARDED));
	}

	@Test
	void receiverGetsWhatWasSent() {
		breaks(Rule.WRONG_DELIVERY, three().log(0).gets(GARBLED, -1, 1));
	}

	@Test
	void positionThatNoLogHasIsAViolationRatherThanAnError() {
		breaks(Rule.WRONG_DELIVERY, three().log(0).gets(0, 0));
		breaks(Rule.SILENT_HOLE, three().log(0).gets(0, 1).gets(CAUGHT_UP, 0, 5));
	}

	@Test
	void keyIsStoredOnceAndItsRepeatNamesThatCopy() {
		keeps(options(1).sends(ACCEPTED).isPointedAt(REPEATED, 1).log(0));
		keeps(options(2).log(1));
		breaks(Rule.DUPLICATE, options(2).log(0, 1));
		breaks(Rule.LOST, options(1).sends(ACCEPTED).isPointedAt(REPEATED, 1).log(NOTICE, 0));
		breaks(Rule.RESURRECTED, options(1).sends(ACCEPTED).isPointedAt(REPEATED, -1).tail(true, 0).log(1));
		keeps(new Story(Sender.STORE_AND_FORWARD_OPTIONS).sends(ACCEPTED).sends(ACCEPTED, DEFERRED).log(0));
		breaks(Rule.LOST, new Story(Sender.STORE_AND_FORWARD_OPTIONS).sends(REJECTED).sends(ACCEPTED, DEFERRED));
	}

	@Test
	void onlyABriefTimeToLiveExcusesASkipAndItDoesEnd() {
		keeps(options(6).log(2, 4, 5).gets(2, 1).gets(5, 3));
		breaks(Rule.SILENT_HOLE, options(6).log(2, 3, 5).gets(2, 1).gets(5, 3));
		breaks(Rule.WRONG_DELIVERY, options(6).log(4).gets(OVERDUE, 0, 1));
	}

	@Test
	void conditionalMessageIsStoredOnlyAfterWhatItExpected() {
		keeps(options(7).expects(2).log(2, 3, NOTICE, 6));
		breaks(Rule.WRONG_CONDITION, options(7).expects(1).log(2, 3, 6));
		keeps(options(7).expects(1).isPointedAt(UNEXPECTED, 2).log(2, 3));
		breaks(Rule.WRONG_CONDITION, options(7).expects(2).isPointedAt(UNEXPECTED, 2).log(2, 3));
		breaks(Rule.WRONG_CONDITION, options(7).expects(1).isPointedAt(UNEXPECTED, 2).log(2, NOTICE));
		breaks(Rule.RESURRECTED, options(7).expects(1).isPointedAt(UNEXPECTED, 0).log(2, 6));
	}

	private static Story overflow() {
		return retry().sends(ACCEPTED, STORED).sends(ACCEPTED, OVERFLOWED).sends(ACCEPTED, STORED);
	}

	/** Messages 0 and 1 share a key, 3 lives long, 4 briefly, and 6 is conditional. */
	private static Story options(int messages) {
		Story story = new Story(Sender.RETRY_OPTIONS);
		for (int i = 0; i < messages; i++) {
			story.sends(ACCEPTED);
		}
		return story;
	}

	private static Story retry() {
		return new Story(Sender.RETRY);
	}

	private static Story three() {
		return retry().sends(ACCEPTED).sends(ACCEPTED).sends(ACCEPTED);
	}

	private static void keeps(Story story) {
		assertThat(story.broken()).isEmpty();
	}

	private static void breaks(Rule rule, Story story) {
		assertThat(story.broken()).containsExactly(rule);
	}

}
