package dev.fastbus.staging;

import java.time.Duration;
import java.util.List;
import java.util.Map;

import dev.fastbus.Bus;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.broadcast.Outcomes;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.SettableReceipt;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.BDDMockito.given;
import static org.mockito.BDDMockito.then;
import static org.mockito.BDDMockito.willThrow;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.timeout;

class MoverTests {

	private static final Staging.Step DONE = new Staging.Step(false, 0, null);

	private final Staging staging = mock();

	private final BroadcastObserver observer = mock();

	private StagingOutbox outbox;

	@BeforeEach
	void createOutbox() {
		Limits limits = new Limits(10, 1000);
		Retry retry = new Retry(1, TIMEOUT, new Backoff(Duration.ofMillis(1), Duration.ofMillis(1)));
		BroadcastSettings settings = new BroadcastSettings(limits, Duration.ZERO, limits, TIMEOUT, TIMEOUT, retry,
				TIMEOUT, TIMEOUT);
		this.outbox = new StagingOutbox(this.staging,
				new SendContext(null, new Origin(), settings, MonotonicClock.SYSTEM, this.observer,
						new Outcomes(Bus.DEFAULT_NAME, List::of, this.observer, limits), null),
				Duration.ofMillis(10));
	}

	@AfterEach
	void finish() {
		this.outbox.finish();
	}

	@Test
	void goesOnAfterRunningOutOfMemory() {
		given(move()).willThrow(new OutOfMemoryError("For a moment")).willReturn(DONE);

		assertGoesOn();
	}

	@Test
	void goesOnWithNoMemoryLeftToReportIn() {
		given(move()).willThrow(new Unreportable()).willReturn(DONE);

		assertGoesOn();
	}

	@Test
	void goesOnAfterAStrayInterrupt() {
		given(move()).willAnswer((call) -> {
			Thread.currentThread().interrupt();
			return DONE;
		});

		assertGoesOn();
	}

	@Test
	void errorWhilePublishingAnOutcomeStrandsNoReceipt() {
		Staging.Ref ref = new Staging.Ref(1, 1);
		Position position = Position.of(1, 1);
		given(move()).willReturn(DONE);
		given(this.staging.results(any(), any()))
			.willReturn(Map.of(ref, new Staging.MoveResult.Moved(position, false)));
		willThrow(new OutOfMemoryError("For a moment")).willDoNothing()
			.given(this.observer)
			.settled(any(), any(), anyLong());
		Unit unit = new Unit(List.of(new LogMessage("c", new byte[1], Map.of(), LogMessage.NEVER)), true,
				Unit.Conditions.NONE);
		SettableReceipt receipt = new SettableReceipt(new ReceiptCallbacks());
		unit.setReceipt(receipt);

		this.outbox.start();
		this.outbox.committed(Map.of(ref, unit));

		assertThat(receipt.await(TIMEOUT)).isEqualTo(new Outcome.Stored(position, false));
		assertThat(this.outbox.status().messages()).isZero();
	}

	private Staging.Step move() {
		return this.staging.move(anyInt(), anyLong(), any(), any());
	}

	private void assertGoesOn() {
		this.outbox.start();
		then(this.staging).should(timeout(TIMEOUT.toMillis()).atLeast(2)).move(anyInt(), anyLong(), any(), any());
	}

	@SuppressWarnings("serial")
	private static final class Unreportable extends OutOfMemoryError {

		@Override
		public String getMessage() {
			throw new OutOfMemoryError("Still");
		}

	}

}
