package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.StartPosition;
import org.jspecify.annotations.Nullable;

/**
 * Measures a durable listener whose calls wait for something outside the database.
 */
final class Mailers {

	private static final Duration CALL = Duration.ofMillis(50);

	private static final int BACKLOG = 50_000;

	private Mailers() {
	}

	static void compare(Rig rig) throws Exception {
		new Comparison(rig, "Calls of 50 ms per second, with a pool of 2").add("64 partitions", mailer(64))
			.add("1 partition", mailer(1))
			.run();
	}

	// The clock starts with the first call, and stops at the first return after the run.
	private static Rig.Measurement<Double> mailer(int partitions) {
		return (database, length) -> {
			try (Instance instance = new Instance(database, "spring.datasource.hikari.maximum-pool-size=2")) {
				Workload workload = Workload.base();
				for (int i = 0; i < BACKLOG; i++) {
					instance.broadcaster()
						.broadcast(OutgoingMessage.of("mail", workload.payload(i)).withKey("customer-" + i));
				}
				instance.flush();
				AtomicReference<@Nullable Run> clock = new AtomicReference<>();
				AtomicLong calls = new AtomicLong();
				CompletableFuture<Double> rate = new CompletableFuture<>();
				instance.bean(DurableListeners.class)
					.subscribe("mailer", "mail", StartPosition.earliest(),
							DurableOptions.defaults().withPartitions(partitions).withTransactional(false),
							Instance.handler((message) -> {
								Run run = Objects.requireNonNull(
										clock.updateAndGet((known) -> (known != null) ? known : new Run(length)));
								new CompletableFuture<>()
									.completeOnTimeout(message, CALL.toMillis(), TimeUnit.MILLISECONDS)
									.join();
								long returned = calls.incrementAndGet();
								if (!run.goesOn()) {
									rate.complete((double) returned * 1000 / run.millis());
								}
							}));
				return rate.get(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			}
		};
	}

}
