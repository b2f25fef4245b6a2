package dev.fastbus.broadcast;

import java.time.Instant;

import dev.fastbus.FastbusException;
import dev.fastbus.support.LastFailure;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class OutboxStatusTests {

	@Test
	void oneLanesRecoveryDoesNotHideAnotherThatIsStillFailing() {
		LastFailure ongoing = new LastFailure(new FastbusException("ongoing"), Instant.ofEpochSecond(1), true);
		Outbox.Status failing = Outbox.Status.IDLE.with(ongoing);
		Outbox.Status recovered = Outbox.Status.IDLE
			.with(new LastFailure(new FastbusException("over"), Instant.ofEpochSecond(2), false));
		assertThat(failing.plus(recovered).lastFailure()).isSameAs(ongoing);
		assertThat(recovered.plus(failing).lastFailure()).isSameAs(ongoing);
	}

}
