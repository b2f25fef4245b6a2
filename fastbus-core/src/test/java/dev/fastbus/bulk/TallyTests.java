package dev.fastbus.bulk;

import org.junit.jupiter.api.Test;

import dev.fastbus.BulkResult;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.Settlement;

import static org.assertj.core.api.Assertions.assertThat;

class TallyTests {

	@Test
	void resultListsBoundedLossesWhileCountsAndTheListenerMissNone() {
		Tally tally = new Tally();
		int told = 0;
		for (int i = 1; i <= 1_500; i++) {
			tally.settle(2, new Settlement(new Outcome.Discarded(DiscardReason.REFUSED), new FastbusException("no")));
			tally.settle(1, new Settlement(new Outcome.Stored(Position.of(i, 7), false), null));
			told += tally.takeUntold().size();
		}

		assertThat(told).isEqualTo(1_500);
		assertThat(tally.result().discarded()).isEqualTo(3_000);
		assertThat(tally.result().losses()).hasSize(BulkResult.MAX_LOSSES)
			.allSatisfy((loss) -> assertThat(loss.lastIndex() - loss.firstIndex()).isEqualTo(1));
	}

}
