package dev.fastbus.receive;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.TestInstance;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.receive.Inbox.pass;
import static org.assertj.core.api.Assertions.assertThat;

class WorkersTests {

	private final AtomicInteger limitWarnings = new AtomicInteger();

	private final Workers workers = new Workers("test", 40, this.limitWarnings::incrementAndGet);

	@AfterEach
	void everyThreadEnds() {
		for (Thread thread : this.workers.pause()) {
			assertThat(Threads.join(thread, Deadline.after(TestInstance.TIMEOUT))).isTrue();
		}
	}

	@Test
	void growsForBlockedTasksUpToTheLimitAndKeepsTheRestThroughAPause() {
		CountDownLatch started = new CountDownLatch(40);
		CountDownLatch gate = new CountDownLatch(1);
		CountDownLatch finished = new CountDownLatch(100);
		for (int i = 0; i < 100; i++) {
			this.workers.submit(() -> {
				started.countDown();
				pass(gate);
				finished.countDown();
				return false;
			});
		}
		pass(started);

		List<Thread> threads = this.workers.pause();
		gate.countDown();
		threads.forEach((thread) -> Threads.join(thread, Deadline.after(TestInstance.TIMEOUT)));

		assertThat(threads).hasSize(40);
		assertThat(this.limitWarnings).hasValue(1);
		assertThat(finished.getCount()).isEqualTo(60);
		this.workers.resume();
		pass(finished);
	}

	@Test
	void taskSubmittedAsTheLastOneEndsIsNeverLeftWaiting() {
		AtomicInteger turns = new AtomicInteger();
		for (int round = 0; round < 10_000; round++) {
			CountDownLatch done = new CountDownLatch(1);
			this.workers.submit(() -> {
				boolean again = turns.incrementAndGet() % 2 == 1;
				if (!again) {
					done.countDown();
				}
				return again;
			});
			pass(done);
		}

		assertThat(turns).hasValue(20_000);
	}

}
