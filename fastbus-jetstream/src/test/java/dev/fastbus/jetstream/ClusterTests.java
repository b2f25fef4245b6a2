package dev.fastbus.jetstream;

import java.time.Duration;

import dev.fastbus.store.LogException;
import dev.fastbus.store.Store;
import dev.fastbus.testbed.NatsCluster;
import dev.fastbus.testbed.RequiresNats;
import io.nats.client.Connection;
import io.nats.client.Nats;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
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

}
