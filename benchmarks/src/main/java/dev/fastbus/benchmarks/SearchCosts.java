package dev.fastbus.benchmarks;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.testbed.TestDatabase;

/**
 * What a search by channel costs as the log or its answer grows.
 */
final class SearchCosts {

	private static final String QUIET = "quiet.channel";

	private static final int REPEATS = 20;

	private static final int SPAN = 512;

	private SearchCosts() {
	}

	static void quietChannel(Rig rig) throws Exception {
		Map<String, Consumer<Instance>> searches = new LinkedHashMap<>();
		searches.put("A page", (instance) -> Run.expect(1,
				history(instance).page(QUIET, StartPosition.earliest(), 10, 1 << 20).messages().size()));
		searches.put("`latest`", (instance) -> Run.expect(1, history(instance).latest(QUIET).orElseThrow().sequence()));
		searches.put("A resume", SearchCosts::resume);
		searches.put("`ofChannel(0)`",
				(instance) -> instance.broadcaster()
					.broadcast(OutgoingMessage.of("new." + UUID.randomUUID(), "x")
						.withExpectedSequence(ExpectedSequence.ofChannel(0))));
		for (int channels : new int[] { 100, 200_000 }) {
			try (TestDatabase longer = rig.createDatabase();
					TestDatabase shorter = rig.createDatabase();
					Instance onLonger = filled(longer, 200_000, channels);
					Instance onShorter = filled(shorter, 10_000, channels)) {
				for (Map.Entry<String, Consumer<Instance>> search : searches.entrySet()) {
					new Comparison(rig, search.getKey() + " in ms, among up to " + channels + " channels")
						.add("200,000 batches", () -> millis(() -> search.getValue().accept(onLonger), REPEATS))
						.add("10,000 batches", () -> millis(() -> search.getValue().accept(onShorter), REPEATS))
						.run();
				}
			}
		}
	}

	static void wideBatch(Rig rig) throws Exception {
		try (TestDatabase database = rig.createDatabase(); Instance instance = new Instance(database)) {
			Comparison comparison = new Comparison(rig, "`latest(pattern)` over one batch, in ms");
			for (int channels : new int[] { 30_000, 1000 }) {
				String prefix = "of" + channels + ".";
				List<OutgoingMessage> messages = IntStream.range(0, channels)
					.mapToObj((i) -> OutgoingMessage.of(prefix + i, "price " + i))
					.toList();
				instance.broadcaster().broadcastAll(messages);
				instance.flush();
				comparison.add(channels + " channels", () -> millis(
						() -> Run.expect(channels, history(instance).latest(prefix + "*", channels).byChannel().size()),
						1));
			}
			comparison.run();
		}
	}

	// Committing each batch by itself would take minutes.
	private static Instance filled(TestDatabase database, int batches, int channels) throws Exception {
		Instance instance = new Instance(database, "fastbus.mode=sync");
		instance.broadcaster().broadcast(QUIET, "first");
		database.execute("""
				INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size,
				    channels, channel_indexes, ends, body)
				SELECT 1 + n, 1 + n, n, now(), 440, h.total_size + 440 * n, E'\\nroom.' || mod(n, %d) || E'\\n',
				    '{1}', '{256}', repeat('x', 256)::bytea
				FROM fastbus_log.head h, generate_series(1, %d) n""".formatted(channels, batches - 1));
		Run.await(() -> database.queryLong("SELECT fastbus_log.indexed_through()") > batches - SPAN);
		// Keeps the reader running between resumes.
		Costs.subscribe(instance, "other", (message) -> {
		});
		return instance;
	}

	private static void resume(Instance instance) {
		try (Subscription subscription = instance.bean(Receiver.class)
			.subscribe(QUIET, StartPosition.earliest(),
					Instance.handler((message) -> Run.expect(1, message.sequence())))) {
			Run.expect(1, subscription.awaitCaughtUp(Run.TIMEOUT) ? 1 : 0);
		}
	}

	private static BroadcastHistory history(Instance instance) {
		return instance.bean(BroadcastHistory.class);
	}

	private static double millis(Runnable work, int repeats) {
		Run run = new Run(Run.TIMEOUT);
		for (int i = 0; i < repeats; i++) {
			work.run();
		}
		return run.millis() / repeats;
	}

}
