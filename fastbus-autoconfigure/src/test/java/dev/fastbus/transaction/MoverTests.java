package dev.fastbus.transaction;

import java.time.Duration;

import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.log.Backoff;
import dev.fastbus.log.Staging;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.BDDMockito.given;
import static org.mockito.BDDMockito.then;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.timeout;

class MoverTests {

	@Test
	void goesOnAfterRunningOutOfMemory() {
		Staging staging = mock();
		given(staging.move(anyInt(), anyLong(), any(), any())).willThrow(new OutOfMemoryError("For a moment"))
			.willReturn(new Staging.Step(false, 0, null));
		Limits limits = new Limits(10, 1000);
		Retry retry = new Retry(1, TIMEOUT, new Backoff(Duration.ofMillis(1), Duration.ofMillis(1)));
		BroadcastSettings settings = new BroadcastSettings(limits, Duration.ZERO, limits, TIMEOUT, TIMEOUT, retry,
				TIMEOUT, TIMEOUT);
		StagingLane lane = new StagingLane(staging, new Delivery(null, settings, null, null, null), TIMEOUT);

		lane.start();
		try {
			then(staging).should(timeout(TIMEOUT.toMillis()).atLeast(2)).move(anyInt(), anyLong(), any(), any());
		}
		finally {
			lane.finish();
		}
	}

}
