package dev.fastbus.benchmarks;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.jetstream.JetStreamStore;
import dev.fastbus.testbed.NatsCluster;
import dev.fastbus.testbed.NatsServer;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.nats.client.Connection;
import io.nats.client.Nats;

/**
 * fastbus on JetStream against the client's own publishing, on the same servers.
 */
final class JetStreamSuite {

	private static final String STREAM = "fastbus_log";

	private final Workload workload = Workload.base();

	private final Rig rig;

	private final List<String> servers;

	// For each number of instances, the least that one stored, over the mean.
	private final Map<Integer, Double> leastShares = new TreeMap<>();

	private JetStreamSuite(Rig rig, List<String> servers) {
		this.rig = rig;
		this.servers = servers;
	}

	static void run(Rig rig) throws Exception {
		if (!NatsServer.isInstalled()) {
			System.out.println(NatsServer.MISSING);
			return;
		}
		try (NatsServer server = NatsServer.start("")) {
			new JetStreamSuite(rig, List.of(server.url())).compare("one server");
		}
		try (NatsCluster cluster = NatsCluster.start()) {
			new JetStreamSuite(rig, cluster.urls()).compare("three servers");
		}
	}

	private void compare(String where) throws Exception {
		new Comparison(this.rig, "Stored per second on JetStream, " + where).add("fastbus `retry`", () -> stored(1))
			.add("Asynchronous publishing", this::published)
			.add("fastbus, 2 writing instances", () -> stored(2))
			.add("fastbus, 6 writing instances", () -> stored(6))
			.run();
		this.leastShares.remove(1);
		this.leastShares.forEach((instances, share) -> System.out.printf(Locale.ROOT,
				"In its worst round, the slowest of %d instances stored %.2f of their mean.%n%n", instances, share));
	}

	private double stored(int instances) throws Exception {
		List<Bus> buses = new ArrayList<>();
		List<MeterRegistry> meters = Stream.<MeterRegistry>generate(SimpleMeterRegistry::new).limit(instances).toList();
		try {
			for (MeterRegistry registry : meters) {
				buses.add(BusBuilder.on(JetStreamStore.at(this.servers).build()).meterRegistry(registry).start());
			}
			Run run = Run.whenQuiet(this.rig.length());
			long sent = Run.inParallel(buses.stream()
				.<Callable<Long>>map((bus) -> () -> Fastbus.sendPaced(bus.broadcaster(), this.workload, run))
				.toList());
			buses.forEach((bus) -> bus.broadcaster().flush(Run.TIMEOUT));
			double rate = run.rate(sent, () -> meters.stream().mapToLong(JetStreamSuite::storedBy).sum());
			long least = meters.stream().mapToLong(JetStreamSuite::storedBy).min().orElseThrow();
			this.leastShares.merge(instances, (double) least * instances / (double) sent, Math::min);
			return rate;
		}
		finally {
			buses.forEach(Bus::close);
			try (Connection connection = connect()) {
				connection.jetStreamManagement().deleteStream(STREAM);
			}
		}
	}

	private static long storedBy(MeterRegistry registry) {
		return (long) registry.find("fastbus.messages.stored").counters().stream().mapToDouble(Counter::count).sum();
	}

	private double published() throws Exception {
		try (Connection connection = connect()) {
			try {
				return JetStreamPeer.publish(connection, this.servers.size(), this.workload, this.rig.length());
			}
			finally {
				connection.jetStreamManagement().deleteStream(JetStreamPeer.STREAM);
			}
		}
	}

	private Connection connect() throws IOException, InterruptedException {
		return Nats.connect(String.join(",", this.servers));
	}

}
