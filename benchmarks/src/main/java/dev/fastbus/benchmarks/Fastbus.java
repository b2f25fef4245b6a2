package dev.fastbus.benchmarks;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.Subscription;

import org.springframework.util.FileSystemUtils;

/**
 * Measures fastbus through its public API, in messages per second. The clock stops when
 * the last message is stored or received.
 */
final class Fastbus {

	// Keeps the queues of several instances, which share this heap, well below their
	// limit.
	private static final int MAX_AHEAD = 8192;

	private Fastbus() {
	}

	static Rig.Measurement<Double> retry(Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database)) {
				return queued(instance, workload, length);
			}
		};
	}

	static Rig.Measurement<Double> storeAndForward(Workload workload) {
		return (database, length) -> {
			Path spool = Files.createTempDirectory("fastbus-spool");
			try (Instance instance = new Instance(database, "fastbus.mode=store-and-forward",
					"fastbus.spool.directory=" + spool)) {
				return queued(instance, workload, length);
			}
			finally {
				FileSystemUtils.deleteRecursively(spool);
			}
		};
	}

	static double queued(Instance instance, Workload workload, Duration length) throws Exception {
		long before = connect(instance);
		Run run = new Run(length);
		long sent = send(instance.broadcaster(), workload, run);
		instance.flush();
		return run.rate(sent, () -> instance.stored() - before);
	}

	static Rig.Measurement<Double> received(Workload workload) {
		return (database, length) -> {
			AtomicLong received = new AtomicLong();
			try (Instance sender = new Instance(database); Instance receiver = new Instance(database)) {
				connect(sender);
				Subscription subscription = receiver
					.subscribe((message) -> received.addAndGet(Integer.signum(message.bytes().length)));
				Run run = new Run(length);
				long sent = send(sender.broadcaster(), workload, run);
				sender.flush();
				subscription.awaitCaughtUp(Run.TIMEOUT);
				return run.rate(sent, received::get);
			}
		};
	}

	/**
	 * Measures the total of several instances that each send from some threads.
	 */
	static Rig.Measurement<Double> together(int count, DeliveryMode mode, int threads, Workload workload) {
		return (database, length) -> {
			List<Instance> instances = new ArrayList<>();
			try {
				long before = 0;
				while (instances.size() < count) {
					Instance instance = new Instance(database, "fastbus.mode=" + mode.label());
					instances.add(instance);
					before = connect(instance);
				}
				return together(instances, threads, workload, length, before);
			}
			finally {
				instances.forEach(Instance::close);
			}
		};
	}

	private static double together(List<Instance> instances, int threads, Workload workload, Duration length,
			long before) throws Exception {
		Run run = new Run(length);
		List<Callable<Long>> senders = new ArrayList<>();
		for (Instance instance : instances) {
			senders.addAll(Collections.nCopies(threads, () -> sendPaced(instance.broadcaster(), workload, run)));
		}
		long sent = Run.inParallel(senders);
		instances.forEach(Instance::flush);
		return run.rate(sent, () -> instances.get(0).stored() - before);
	}

	/**
	 * Opens the writer's connection, as the peers do before their clock starts.
	 * @return how many messages the log then has
	 */
	private static long connect(Instance instance) {
		instance.broadcaster().broadcast("connect", "").await(Run.TIMEOUT);
		return instance.stored();
	}

	private static long send(Broadcaster broadcaster, Workload workload, Run run) {
		long sent = 0;
		for (; sent % 64 != 0 || run.goesOn(); sent++) {
			broadcaster.broadcast(workload.channel(sent), workload.payload(sent));
		}
		return sent;
	}

	private static long sendPaced(Broadcaster broadcaster, Workload workload, Run run) {
		Receipt earlier = null;
		long sent = 0;
		for (; run.goesOn(); sent++) {
			Receipt receipt = broadcaster.broadcast(workload.channel(sent), workload.payload(sent));
			if (sent % MAX_AHEAD == 0) {
				if (earlier != null) {
					earlier.await(Run.TIMEOUT);
				}
				earlier = receipt;
			}
		}
		return sent;
	}

}
