package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

import dev.fastbus.Broadcaster;
import dev.fastbus.testbed.TestDatabase;

import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.modulith.events.ApplicationModuleListener;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Measures a transactional outbox from end to end: each sender's transaction inserts an
 * order and sends a message, and a listener's transaction inserts a row for it.
 */
final class OutboxComparison {

	private static final int THREADS = 16;

	// No sender and none of Spring Boot's 8 task threads waits for a connection.
	private static final String POOL = "spring.datasource.hikari.maximum-pool-size=24";

	private static final String FULL_POOL = "spring.datasource.hikari.minimum-idle=24";

	private OutboxComparison() {
	}

	static void compare(Rig rig) throws Exception {
		Workload base = Workload.base();
		new Comparison(rig, "Sent in a transaction and handled per second")
			.add("fastbus `sync`, `batchSize = 500`", fastbus(base, 500))
			.add("Spring Modulith's JDBC registry", modulith(base))
			.add("fastbus `sync`, no batches", fastbus(base, 1))
			.run();
	}

	private static Rig.Measurement<Double> fastbus(Workload workload, int batchSize) {
		return (database, length) -> {
			try (Instance instance = new Instance(database, POOL, FULL_POOL, "fastbus.mode=sync")) {
				Projector projector = new Projector(instance.bean(JdbcTemplate.class), batchSize);
				projector.subscribe(instance);
				Broadcaster broadcaster = instance.broadcaster();
				return measure(instance, database, length, projector,
						(i) -> broadcaster.broadcast(workload.channel(i), workload.payload(i)));
			}
		};
	}

	private static Rig.Measurement<Double> modulith(Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database,
					Instance.applicationWithout("dev.fastbus.").sources(Shipping.class), POOL, FULL_POOL,
					"spring.modulith.events.jdbc.schema-initialization.enabled=true")) {
				Shipping module = instance.bean(Shipping.class);
				ApplicationEventPublisher events = module.events();
				double rate = measure(instance, database, length, module.projector(),
						(i) -> events.publishEvent(new Placed(workload.channel(i), workload.payload(i))));
				Run.expect(Projector.count(database), database.queryLong("SELECT count(*) FROM event_publication"));
				return rate;
			}
		};
	}

	private static double measure(Instance instance, TestDatabase database, Duration length, Projector projector,
			LongConsumer send) throws Exception {
		JdbcTemplate jdbc = instance.bean(JdbcTemplate.class);
		jdbc.execute(Projector.TABLE + "; CREATE TABLE orders (id bigint)");
		TransactionTemplate transactions = instance.bean(TransactionTemplate.class);
		AtomicLong orders = new AtomicLong();
		Run run = new Run(length);
		Run.inParallel(Collections.<Callable<Long>>nCopies(THREADS, () -> {
			while (run.goesOn()) {
				long order = orders.getAndIncrement();
				transactions.executeWithoutResult((status) -> {
					jdbc.update("INSERT INTO orders VALUES (?)", order);
					send.accept(order);
				});
			}
			return 0L;
		}));
		projector.await(orders.get());
		return run.rate(orders.get(), () -> Projector.count(database));
	}

	@SuppressWarnings("ArrayRecordComponent")
	record Placed(String channel, byte[] payload) {
	}

	static class Shipping {

		private final ApplicationEventPublisher events;

		private final Projector projector;

		Shipping(ApplicationEventPublisher events, JdbcTemplate jdbc) {
			this.events = events;
			this.projector = new Projector(jdbc, 1);
		}

		ApplicationEventPublisher events() {
			return this.events;
		}

		Projector projector() {
			return this.projector;
		}

		@ApplicationModuleListener
		void on(Placed placed) {
			this.projector.project(List.<Object[]>of(new Object[] { placed.channel(), placed.payload() }));
		}

	}

}
