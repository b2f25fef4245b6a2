package dev.fastbus.jetstream;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.fastbus.store.Append;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Store;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.NatsCluster;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import io.nats.client.Connection;
import io.nats.client.JetStreamManagement;
import io.nats.client.Nats;
import io.nats.client.PurgeOptions;
import io.nats.client.impl.Headers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

@RequiresNats
@Tag("slow")
class ClusterTests {

	@Test
	void streamsHaveThreeReplicasAndOutlastTheirLeader() throws Exception {
		try (NatsCluster cluster = NatsCluster.start(); Store store = JetStreamStore.at(cluster.urls()).build()) {
			store.start((event) -> {
			});
			store(store.log(), message("a", "x".repeat(1_000_000)));
			try (Connection operator = Nats.connect(cluster.urls().get(0))) {
				assertThat(operator.jetStreamManagement().getStreams()).hasSize(2)
					.allMatch((stream) -> stream.getConfiguration().getReplicas() == 3);
				cluster.named(operator.jetStreamManagement().getStreamInfo("fastbus_log").getClusterInfo().getLeader())
					.kill();
			}

			await().atMost(Duration.ofSeconds(90))
				.ignoreException(LogException.class)
				.until(() -> store(store.log(), message("a", "after")) != null);

			assertThat(texts(store.log())).startsWith("x".repeat(1_000_000), "after");
		}
	}

	@Test
	void formerLeaderThatDropsWritesIsReplaced() throws Exception {
		try (NatsCluster cluster = NatsCluster.start();
				Store store = JetStreamStore.at(cluster.urls()).build();
				Connection operator = Nats.connect(cluster.urls().get(0))) {
			store.start((event) -> {
			});
			String first = leader(operator);
			storeMany(store, 400);
			for (int i = 0; i < 300; i++) {
				operator.request("fastbus.fastbus_log.log.refused",
						new Headers().put("Nats-Expected-Last-Sequence", "1"), null, Duration.ofSeconds(5));
			}
			elect(operator, (leader) -> !leader.equals(first));
			storeMany(store, 200);

			elect(operator, first::equals);

			storeMany(store, 1);
			assertThat(texts(store.log())).hasSize(601);
		}
	}

	@Test
	void leaderThatRefusesWritesAfterItsOwnLastMessageIsReplaced() throws Exception {
		AtomicBoolean refusing = new AtomicBoolean();
		try (NatsCluster cluster = NatsCluster.start();
				FaultProxy link = cluster.servers().get(0).newProxy((request, payload) -> {
					if (refusing.get()) {
						spoilCondition(request, payload);
					}
				});
				Store store = JetStreamStore.at(List.of(NatsServer.url(link.port()))).build();
				Connection operator = Nats.connect(cluster.urls().get(0))) {
			store.start((event) -> {
			});
			storeMany(store, 1);
			String first = leader(operator);

			refusing.set(true);
			Append append = batch(UUID.randomUUID(), 0, 1, message("a", "refused"));
			assertThatExceptionOfType(LogException.class)
				.isThrownBy(() -> store.log().append(append, Deadline.after(Duration.ofSeconds(2))));

			await().atMost(Duration.ofSeconds(30)).ignoreExceptions().until(() -> !leader(operator).equals(first));
			refusing.set(false);
			storeMany(store, 1);
			assertThat(texts(store.log())).containsExactly("x", "x");
		}
	}

	@Test
	void electionsGrowRarerWhileEveryLeaderRefusesWrites() {
		AtomicBoolean refusing = new AtomicBoolean();
		AtomicInteger looks = new AtomicInteger();
		List<Long> elections = new CopyOnWriteArrayList<>();
		try (NatsCluster cluster = NatsCluster.start();
				FaultProxy link = cluster.servers().get(0).newProxy((request, payload) -> {
					String head = new String(request, 0, payload, StandardCharsets.ISO_8859_1);
					if (head.contains("STEPDOWN.fastbus_log ")) {
						looks.set(0);
						elections.add(System.nanoTime());
					}
					// The watch on the bucket comes after that on the log.
					if (head.contains("STREAM.INFO.KV_")) {
						looks.incrementAndGet();
					}
					if (refusing.get()) {
						spoilCondition(request, payload);
					}
				});
				Store store = JetStreamStore.at(List.of(NatsServer.url(link.port()))).build()) {
			store.start((event) -> {
			});
			storeMany(store, 1);
			refusing.set(true);
			Append append = batch(UUID.randomUUID(), 0, 1, message("a", "refused"));

			await().atMost(Duration.ofSeconds(90)).until(() -> {
				// A quiet moment after an election must not pass for a recovery.
				if (looks.get() >= 2) {
					assertThatExceptionOfType(LogException.class)
						.isThrownBy(() -> store.log().append(append, Deadline.after(Duration.ofSeconds(1))));
				}
				return elections.size() >= 4;
			});

			// The pauses are at least 3, 6 and 12 seconds.
			assertThat(Duration.ofNanos(elections.get(2) - elections.get(1))).isGreaterThan(Duration.ofSeconds(5));
			assertThat(Duration.ofNanos(elections.get(3) - elections.get(2))).isGreaterThan(Duration.ofSeconds(11));
		}
	}

	@Test
	void onlyAClusterBefore210IsWarnedOf() throws Exception {
		Logger logger = (Logger) LoggerFactory.getLogger(Upkeep.class);
		ListAppender<ILoggingEvent> logged = new ListAppender<>();
		logged.start();
		logger.addAppender(logged);
		try (NatsCluster cluster = NatsCluster.start();
				Store store = JetStreamStore.at(cluster.urls()).build();
				Connection operator = Nats.connect(cluster.urls().get(0))) {
			store.start((event) -> {
			});

			String version = operator.getServerInfo().getVersion();
			assertThat(logged.list).extracting(ILoggingEvent::getFormattedMessage)
				.filteredOn((line) -> line.contains("A cluster of NATS " + version + " can stall or lose the log"))
				.hasSize(version.startsWith("2.9.") ? 1 : 0);
		}
		finally {
			logger.detachAppender(logged);
		}
	}

	private static void spoilCondition(byte[] request, int payload) {
		Matcher condition = Pattern.compile("Expected-Last-Sequence: ?(\\d)")
			.matcher(new String(request, 0, payload, StandardCharsets.ISO_8859_1));
		if (condition.find()) {
			request[condition.start(1)] = '9';
		}
	}

	@Test
	void lastMessageThatIsReallyGoneEndsTheHistory() throws Exception {
		try (NatsCluster cluster = NatsCluster.start();
				Store store = JetStreamStore.at(cluster.urls()).build();
				Connection operator = Nats.connect(cluster.urls().get(0))) {
			store.start((event) -> {
			});
			storeMany(store, 2);
			JetStreamManagement streams = operator.jetStreamManagement();

			long last = streams.getStreamInfo("fastbus_log").getStreamState().getLastSequence();
			streams.purgeStream("fastbus_log",
					PurgeOptions.subject(streams.getMessage("fastbus_log", last).getSubject()));

			await().atMost(Duration.ofSeconds(60)).ignoreException(LogException.class).until(() -> {
				try (Store other = JetStreamStore.at(cluster.urls()).build()) {
					other.start((event) -> {
					});
					return texts(other.log()).isEmpty();
				}
			});
		}
	}

	private static void storeMany(Store store, int count) {
		UUID writer = UUID.randomUUID();
		for (int ticket = 1; ticket <= count; ticket++) {
			Append append = batch(writer, 0, ticket, message("a", "x"));
			await().atMost(Duration.ofSeconds(60))
				.pollDelay(Duration.ZERO)
				.ignoreException(LogException.class)
				.until(() -> store.log().append(append, Deadline.after(Duration.ofSeconds(2))) != null);
		}
	}

	private static void elect(Connection operator, Predicate<String> wanted) {
		await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(500)).ignoreExceptions().until(() -> {
			if (wanted.test(leader(operator))) {
				return true;
			}
			operator.request("$JS.API.STREAM.LEADER.STEPDOWN.fastbus_log", null, Duration.ofSeconds(2));
			return false;
		});
	}

	private static String leader(Connection operator) throws Exception {
		return Objects
			.requireNonNull(operator.jetStreamManagement().getStreamInfo("fastbus_log").getClusterInfo().getLeader());
	}

}
