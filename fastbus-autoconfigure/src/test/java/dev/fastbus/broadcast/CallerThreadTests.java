package dev.fastbus.broadcast;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.VirtualThreads;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * An interrupt closes a channel that its thread is using, and on a virtual thread a
 * socket too, so a caller must touch neither. See {@link VirtualThreads}.
 */
class CallerThreadTests extends BroadcastTestCase {

	private static final int CALLERS = 100;

	private static final int EACH = 10;

	@TempDir
	Path spool;

	@Test
	void testsRunOnTheKindOfThreadAskedFor() {
		assertThat(Thread.currentThread().getClass().getSimpleName().equals("VirtualThread"))
			.isEqualTo(VirtualThreads.ENABLED);
	}

	@ParameterizedTest
	@EnumSource
	void interruptedCallersLearnTheTruthAndHarmNoOthers(DeliveryMode mode) throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=" + mode.label(), "fastbus.spool.directory=" + this.spool);
		Map<String, Supplier<Outcome>> outcomes = new ConcurrentHashMap<>();
		List<FutureTask<Boolean>> calls = new ArrayList<>();
		for (int i = 0; i < CALLERS; i++) {
			boolean interrupted = i % 2 == 0;
			String name = (interrupted ? "interrupted-" : "calm-") + i;
			FutureTask<Boolean> call = new FutureTask<>(() -> {
				IntStream.range(0, EACH).forEach((n) -> {
					if (interrupted && n == EACH / 2) {
						Thread.currentThread().interrupt();
					}
					outcomes.put(name + "-" + n, send(broadcaster, name + "-" + n));
				});
				return Thread.interrupted() == interrupted;
			});
			calls.add(call);
			VirtualThreads.callers().newThread(call).start();
		}

		for (FutureTask<Boolean> call : calls) {
			assertThat(call.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS)).as("the flag is as it was left").isTrue();
		}
		broadcaster.flush(TIMEOUT);

		List<String> stored = stored();
		assertThat(stored).doesNotHaveDuplicates();
		assertThat(outcomes).hasSize(CALLERS * EACH).allSatisfy((payload, supplier) -> {
			Outcome outcome = supplier.get();
			if (mode != DeliveryMode.SYNC || payload.startsWith("calm")) {
				assertThat(outcome).as(payload).isInstanceOf(Outcome.Stored.class);
			}
			if (!(outcome instanceof Outcome.InDoubt)) {
				assertThat(stored.contains(payload)).as(payload).isEqualTo(outcome instanceof Outcome.Stored);
			}
		});
	}

	private static Supplier<Outcome> send(Broadcaster broadcaster, String payload) {
		try {
			Receipt receipt = broadcaster.broadcast("orders", payload);
			return () -> receipt.await(TIMEOUT);
		}
		catch (BroadcastFailedException ex) {
			return ex::outcome;
		}
	}

}
