package dev.fastbus.broadcast;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class ReportQueueTests {

	@Test
	void reportsKeepNoMoreMessagesThanTheirHeapAllows() {
		ReportQueue queue = new ReportQueue(new Limits(1000, 1 << 20));
		for (int i = 0; i < 1000; i++) {
			queue.add(new FailureReport("audit", DeliveryMode.RETRY, List.of(Units.of("c")), 1, new Outcome.InDoubt(),
					new Error(), 1));
		}

		List<FailureReport> reports = Stream.generate(queue::poll).takeWhile(Objects::nonNull).toList();

		assertThat(reports).hasSizeBetween(400, 500);
		assertThat(reports.stream().mapToLong(FailureReport::count).sum()).isEqualTo(1000);
		assertThat(reports).extracting(FailureReport::bus).containsOnly("audit");
	}

}
