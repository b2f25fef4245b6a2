package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class WriteQueueTests {

	private static final long DEAD = 1;

	private static final long BUSY = 2;

	private final WriteQueue queue = new News((news) -> {
	}).queue("");

	@Test
	void instanceThatDiedAtTheFrontIsPassedWhileOthersKeepWriting() {
		this.queue.wants(DEAD, 1, Duration.ZERO);

		CompletableFuture<String> write = CompletableFuture
			.supplyAsync(() -> this.queue.inTurn(Deadline.after(Duration.ofSeconds(6)), () -> "written"));
		await().pollInterval(Duration.ofMillis(5)).until(() -> {
			this.queue.wants(BUSY, 100, Duration.ZERO);
			this.queue.done(BUSY);
			return write.isDone();
		});

		assertThat(write).isCompletedWithValue("written");
	}

}
