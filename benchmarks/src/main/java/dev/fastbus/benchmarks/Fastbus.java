package dev.fastbus.benchmarks;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.LongAdder;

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

	private static final String WITHOUT_NOTIFY = """
			DO $$ DECLARE f text; BEGIN
			    FOR f IN SELECT pg_get_functiondef(oid) FROM pg_proc WHERE prosrc LIKE '%NOTIFY "%' LOOP
			        EXECUTE regexp_replace(f, 'NOTIFY "[a-z_]+";', '', 'g');
			    END LOOP;
			    ASSERT FOUND;
			END $$""";

	private Fastbus() {
	}

	static Rig.Measurement<Double> retry(Workload workload) {
		return sent(DeliveryMode.RETRY, 1, workload);
	}

	/**
	 * Measures one instance whose threads send as fast as it accepts.
	 */
	static Rig.Measurement<Double> sent(DeliveryMode mode, int threads, Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database, "fastbus.mode=" + mode.label())) {
				return queued(instance, threads, workload, length);
			}
		};
	}

	/**
	 * Measures {@code retry} with less for the garbage collector to copy.
	 */
	static Rig.Measurement<Double> shortQueue(int messages, Workload workload) {
		return (database, length) -> {
			try (Instance instance = new Instance(database, "fastbus.queue.max-messages=" + messages)) {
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
		return queued(instance, 1, workload, length);
	}

	private static double queued(Instance instance, int threads, Workload workload, Duration length) throws Exception {
		long before = connect(instance);
		Broadcaster broadcaster = instance.broadcaster();
		Run run = Run.whenQuiet(length);
		long sent = Run.inParallel(threads, () -> send(broadcaster, workload, run));
		instance.flush();
		return run.rate(sent, () -> instance.stored() - before);
	}

	/**
	 * Measures what each of some other instances receives of one sender.
	 */
	static Rig.Measurement<Double> received(int receivers, Workload workload) {
		return (database, length) -> {
			LongAdder received = new LongAdder();
			List<Instance> instances = new ArrayList<>();
			try (Instance sender = new Instance(database)) {
				connect(sender);
				List<Subscription> subscriptions = new ArrayList<>();
				while (instances.size() < receivers) {
					Instance receiver = new Instance(database);
					instances.add(receiver);
					subscriptions
						.add(receiver.subscribe((message) -> received.add(Integer.signum(message.bytes().length))));
				}
				Run run = Run.whenQuiet(length);
				long sent = send(sender.broadcaster(), workload, run);
				sender.flush();
				subscriptions.forEach((subscription) -> subscription.awaitCaughtUp(Run.TIMEOUT));
				return run.rate(sent * receivers, received::sum) / receivers;
			}
			finally {
				instances.forEach(Instance::close);
			}
		};
	}

	/**
	 * Measures the total of two instances on one server, each with a bus of its own.
	 * @param notify whether their appends notify, as they always do outside this
	 * measurement
	 */
	static Rig.Measurement<Double> twoBuses(DeliveryMode mode, boolean notify, Workload workload) {
		return (database, length) -> {
			String setting = "fastbus.mode=" + mode.label();
			try (Instance first = new Instance(database, setting);
					Instance second = new Instance(database, setting, "fastbus.schema.name=second")) {
				if (!notify) {
					database.execute(WITHOUT_NOTIFY);
				}
				long before = connect(first) + connect(second);
				Run run = Run.whenQuiet(length);
				long sent = Run.inParallel(List.of(() -> sendPaced(first.broadcaster(), workload, run),
						() -> sendPaced(second.broadcaster(), workload, run)));
				first.flush();
				second.flush();
				return run.rate(sent, () -> first.stored() + second.stored() - before);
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
		Run run = Run.whenQuiet(length);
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

	static long send(Broadcaster broadcaster, Workload workload, Run run) {
		long sent = 0;
		for (; sent % 64 != 0 || run.goesOn(); sent++) {
			broadcaster.broadcast(workload.channel(sent), workload.payload(sent));
		}
		return sent;
	}

	static long sendPaced(Broadcaster broadcaster, Workload workload, Run run) {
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
