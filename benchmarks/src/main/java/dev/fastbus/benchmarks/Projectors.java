package dev.fastbus.benchmarks;

import java.util.List;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.HistoryPage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Measures a durable listener that inserts a row for each message of a backlog.
 */
final class Projectors {

	private static final int BATCH = 500;

	private static final int BACKLOG = 150_000;

	private Projectors() {
	}

	static void compare(Rig rig) throws Exception {
		Workload base = Workload.base();
		new Comparison(rig, "Rows projected per second")
			.add("fastbus, `batchSize = 500`", listener(base, BATCH, BACKLOG))
			.add("A loop by hand over the same log", loop(base))
			.add("The inserts alone, with nothing to read", insertsAlone(base))
			.add("fastbus, no batches", listener(base, 1, BACKLOG / 50))
			.run();
	}

	private static Rig.Measurement<Double> listener(Workload workload, int batchSize, int backlog) {
		return (database, length) -> {
			try (Instance instance = new Instance(database)) {
				JdbcTemplate jdbc = prepare(instance, workload, backlog);
				Projector projector = new Projector(jdbc, batchSize);
				Run run = new Run(length);
				projector.subscribe(instance);
				projector.await(backlog);
				return run.rate(backlog, () -> Projector.count(database));
			}
		};
	}

	// It reads ten transactions' worth at a time, so as not to fetch a batch twice.
	private static Rig.Measurement<Double> loop(Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database)) {
				JdbcTemplate jdbc = prepare(instance, workload, BACKLOG);
				jdbc.execute("CREATE TABLE progress AS SELECT '' AS position");
				TransactionTemplate transactions = instance.bean(TransactionTemplate.class);
				Run run = new Run(length);
				HistoryPage page = null;
				while (page == null || page.hasMore()) {
					page = instance.bean(BroadcastHistory.class)
						.page("**", (page != null) ? page.next() : StartPosition.earliest(), 10 * BATCH, 8 << 20);
					List<ReceivedMessage> messages = page.messages();
					for (int first = 0; first < messages.size(); first += BATCH) {
						List<ReceivedMessage> batch = messages.subList(first, Math.min(messages.size(), first + BATCH));
						transactions.executeWithoutResult((status) -> {
							Projector.insert(jdbc, Projector.rows(batch));
							jdbc.update("UPDATE progress SET position = ?",
									batch.get(batch.size() - 1).position().toString());
						});
					}
				}
				return run.rate(BACKLOG, () -> Projector.count(database));
			}
		};
	}

	private static JdbcTemplate prepare(Instance instance, Workload workload, int backlog) {
		JdbcTemplate jdbc = instance.bean(JdbcTemplate.class);
		jdbc.execute(Projector.TABLE);
		for (int i = 0; i < backlog; i++) {
			instance.broadcaster().broadcast(workload.channel(i), workload.payload(i));
		}
		instance.flush();
		return jdbc;
	}

	private static Rig.Measurement<Double> insertsAlone(Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database)) {
				JdbcTemplate jdbc = instance.bean(JdbcTemplate.class);
				jdbc.execute(Projector.TABLE);
				TransactionTemplate transactions = instance.bean(TransactionTemplate.class);
				Run run = new Run(length);
				for (int first = 0; first < BACKLOG; first += BATCH) {
					List<Object[]> rows = IntStream.range(first, first + BATCH)
						.mapToObj((i) -> new Object[] { workload.channel(i), workload.payload(i) })
						.toList();
					transactions.executeWithoutResult((status) -> Projector.insert(jdbc, rows));
				}
				return run.rate(BACKLOG, () -> Projector.count(database));
			}
		};
	}

}
