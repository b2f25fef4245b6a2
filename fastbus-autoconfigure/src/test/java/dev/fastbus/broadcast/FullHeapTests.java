package dev.fastbus.broadcast;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.SmallHeapProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;

@Tag("slow")
class FullHeapTests extends BroadcastTestCase {

	private static final int MESSAGES = 3000;

	@Test
	void eachMessageGetsOneOutcomeThroughAFullHeap(@TempDir Path directory) throws Exception {
		assertThat(SmallHeapProcess.run(Sender.class, this.database, directory, "-Xmx64m"))
			.contains("stored " + MESSAGES + ", called back " + MESSAGES + ", counted " + MESSAGES);
		assertThat(stored()).isEqualTo(IntStream.range(0, MESSAGES).mapToObj(Integer::toString).toList());
	}

	/** Fills its heap again and again while its writer works through a backlog. */
	static final class Sender {

		private static volatile Object[] ballast;

		public static void main(String[] args) {
			TestInstance instance = TestInstance.builder()
				.with("spring.datasource.url=" + args[0], "spring.datasource.username=" + args[1],
						"fastbus.batch.max-messages=1", "fastbus.retry.max-attempts=1000", "fastbus.retry.timeout=1h",
						"fastbus.retry.max-backoff=100ms")
				.start();
			AtomicInteger calledBack = new AtomicInteger();
			List<Receipt> receipts = new ArrayList<>();
			for (int i = 0; i < MESSAGES; i++) {
				receipts.add(instance.broadcaster().broadcast("orders", Integer.toString(i)));
				receipts.get(i).outcome().thenRun(calledBack::incrementAndGet);
				if (i == 0) {
					// A class whose initialization runs out of memory is unusable for
					// good.
					receipts.get(0).await(TIMEOUT);
				}
			}
			for (int round = 0; round < 5; round++) {
				fillHeap(System.nanoTime() + 1_000_000_000);
			}
			instance.broadcaster().flush(Duration.ofMinutes(1));
			long stored = receipts.stream()
				.filter((receipt) -> receipt.await(Duration.ZERO) instanceof Outcome.Stored)
				.count();
			instance.context().close();
			System.out.println("stored " + stored + ", called back " + calledBack + ", counted "
					+ instance.count("messages.stored"));
		}

		private static void fillHeap(long until) {
			int size = 1 << 16;
			while (size > 1 || System.nanoTime() - until < 0) {
				try {
					Object[] more = new Object[size];
					more[0] = ballast;
					ballast = more;
				}
				catch (OutOfMemoryError ex) {
					size = Math.max(1, size / 16);
				}
			}
			ballast = null;
		}

	}

}
