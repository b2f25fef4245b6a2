package dev.fastbus.transaction;

import java.time.Duration;
import java.util.List;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.ModeOutbox;
import dev.fastbus.broadcast.Outcomes;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.SettableReceipt;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.BDDMockito.given;
import static org.mockito.BDDMockito.then;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.timeout;
import static org.mockito.Mockito.times;

class HeldUnitDispatcherTests {

	private final ReceiptCallbacks callbacks = new ReceiptCallbacks();

	private final ModeOutbox outbox = mock();

	private final BroadcastErrorHandler handler = mock();

	private final List<HeldUnit> units = List.of(held(), held());

	@BeforeEach
	void storeAndForward() {
		given(this.outbox.mode()).willReturn(DeliveryMode.STORE_AND_FORWARD);
	}

	@Test
	void errorAfterAcceptanceIsNotThrownAndStrandsNoOtherUnit() {
		Outcome stored = new Outcome.Stored(Position.of(1, 1), false);
		SettableReceipt second = new SettableReceipt(this.callbacks);
		second.settle(stored, null);
		given(this.outbox.accept(any())).willThrow(new FastbusException("fsync failed")).willReturn(second);

		commit();

		assertThat(this.units).extracting((held) -> held.receipt().await(Duration.ZERO))
			.containsExactly(new Outcome.InDoubt(), stored);
	}

	@Test
	void unitThatMayNotHaveBeenAcceptedIsReportedAndStrandsNoOther() {
		Outcome stored = new Outcome.Stored(Position.of(1, 1), false);
		SettableReceipt second = new SettableReceipt(this.callbacks);
		second.settle(stored, null);
		given(this.outbox.accept(any())).willThrow(new StackOverflowError()).willReturn(second);

		commit();

		assertThat(this.units).extracting((held) -> held.receipt().await(Duration.ZERO))
			.containsExactly(new Outcome.InDoubt(), stored);
		then(this.handler).should(timeout(10_000)).handle(any());
	}

	@Test
	void fullQueueIsWaitedForOnlyOnce() {
		given(this.outbox.accept(any()))
			.willThrow(new BroadcastRejectedException(BroadcastRejectedException.Reason.QUEUE_FULL, "full", null));

		commit();

		then(this.outbox).should(times(1)).accept(any());
		then(this.outbox).should(times(2)).acceptAndDiscard(any(), eq(DiscardReason.QUEUE_FULL), any());
	}

	private void commit() {
		Outcomes outcomes = new Outcomes(Bus.DEFAULT_NAME, () -> List.of(this.handler), BroadcastObserver.NONE,
				new Limits(1, 1));
		new HeldUnitDispatcher(new SendContext(null, new Origin(), null, null, BroadcastObserver.NONE, outcomes, null),
				null)
			.ended(this.units, TransactionResult.COMMITTED);
	}

	private HeldUnit held() {
		return new HeldUnit(new Unit(List.of(), true, Unit.Conditions.NONE), this.outbox,
				new HeldReceipt(this.callbacks), null);
	}

}
