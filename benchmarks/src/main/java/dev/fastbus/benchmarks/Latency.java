package dev.fastbus.benchmarks;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.testbed.TestDatabase;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/**
 * The time from send to a remote listener at a fixed offered rate. It counts from when a
 * message was due, so a stalled sender hides nothing.
 */
final class Latency {

	static final int PER_SECOND = 200;

	private static final String INSERT = """
			WITH row AS (INSERT INTO messages (channel, payload, channel_hash, created_at) VALUES ($1, $2, $3, now()))
			SELECT pg_notify('messages', '')""";

	private static final String SELECT = "SELECT id, payload, channel FROM messages WHERE id > $1 ORDER BY id";

	private final Histogram all = new Histogram(3);

	private int firstLeadIn = Round.LEAD_IN;

	private boolean warm;

	/**
	 * Sends so much ahead of the first round that all code on the way is fully compiled.
	 */
	Latency thoroughlyWarmed() {
		this.firstLeadIn = 15_000;
		return this;
	}

	/**
	 * Returns a percentile over every round but the first, in milliseconds.
	 */
	double percentile(double percentile) {
		return (double) this.all.getValueAtPercentile(percentile) / 1e6;
	}

	Rig.Measurement<Double> fastbus(Workload workload) {
		return (database, length) -> {
			Round round = newRound(workload, length);
			try (Instance sender = new Instance(database); Instance receiver = new Instance(database)) {
				receiver.subscribe((message) -> round.received(message.bytes()));
				return record(round.send(sender.broadcaster()::broadcast));
			}
		};
	}

	/**
	 * Measures any way from one instance to another.
	 * @param route sets it up on a database, and is told where payloads end
	 */
	Rig.Measurement<Double> between(BiFunction<TestDatabase, Consumer<byte[]>, Route> route) {
		return (database, length) -> {
			Round round = newRound(Workload.base(), length);
			try (Route opened = route.apply(database, round::received)) {
				return record(round.send(opened.send()::accept));
			}
		};
	}

	/**
	 * Measures an insert with a NOTIFY, and a listener that then selects the new rows.
	 */
	Rig.Measurement<Double> bare(Workload workload) {
		return (database, length) -> {
			database.execute(PlainJdbc.ROWS_TABLE);
			Round round = newRound(workload, length);
			try (Wire sending = new Wire(database, "", INSERT);
					Wire listening = new Wire(database, "SET enable_seqscan = off; LISTEN messages", SELECT)) {
				FutureTask<Long> listener = new FutureTask<>(() -> listen(listening, round));
				new Thread(listener, "listener").start();
				Histogram histogram = round.send((channel, payload) -> sending.execute(Wire::ignore,
						channel.getBytes(StandardCharsets.UTF_8), payload, Wire.bigint(channel.hashCode())));
				Run.expect(round.count, listener.get(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
				return record(histogram);
			}
		};
	}

	private static long listen(Wire wire, Round round) throws IOException {
		AtomicLong last = new AtomicLong();
		while (last.get() < round.count) {
			wire.awaitNotification();
			wire.execute((row) -> {
				last.set(ByteBuffer.wrap(Wire.column(row)).getLong());
				round.received(Wire.column(row));
			}, Wire.bigint(last.get()));
		}
		return last.get();
	}

	/**
	 * Measures one round over something that is no PostgreSQL.
	 * @param connect is told where payloads end, and gives their way in
	 */
	double round(Duration length, Function<Consumer<byte[]>, BiConsumer<String, byte[]>> connect)
			throws IOException, InterruptedException {
		Round round = newRound(Workload.base(), length);
		return record(round.send(connect.apply(round::received)::accept));
	}

	static int leadIn() {
		return Round.LEAD_IN;
	}

	private Round newRound(Workload workload, Duration length) {
		return new Round(workload, length, this.warm ? Round.LEAD_IN : this.firstLeadIn);
	}

	private double record(Histogram round) {
		if (this.warm) {
			this.all.add(round);
		}
		this.warm = true;
		return (double) round.getValueAtPercentile(50) / 1e6;
	}

	private interface Sender {

		void send(String channel, byte[] payload) throws IOException;

	}

	private static final class Round {

		// These go one after the other and are not measured. They open connections,
		// prepare statements, and get code compiled that the offered rate would leave
		// cold.
		private static final int LEAD_IN = 1000;

		private final Histogram histogram = new ConcurrentHistogram(3);

		private final Workload workload;

		private final int leadIn;

		private final int count;

		private final Semaphore arrived = new Semaphore(0);

		private volatile boolean measuring;

		Round(Workload workload, Duration length, int leadIn) {
			this.leadIn = leadIn;
			this.workload = workload;
			this.count = this.leadIn + (int) (length.toMillis() * PER_SECOND / 1000);
		}

		Histogram send(Sender sender) throws IOException, InterruptedException {
			for (int i = 0; i < this.leadIn; i++) {
				send(sender, i, System.nanoTime());
				await(1);
			}
			Run.awaitQuiet();
			this.measuring = true;
			long start = System.nanoTime();
			for (int i = 0; i < this.count - this.leadIn; i++) {
				long due = start + i * TimeUnit.SECONDS.toNanos(1) / PER_SECOND;
				while (System.nanoTime() - due < 0) {
					LockSupport.parkNanos(due - System.nanoTime());
				}
				send(sender, i, due);
			}
			await(this.count - this.leadIn);
			return this.histogram;
		}

		private void send(Sender sender, int index, long due) throws IOException {
			sender.send(this.workload.channel(index),
					ByteBuffer.wrap(this.workload.payload(index).clone()).putLong(due).array());
		}

		private void await(int messages) throws InterruptedException {
			if (!this.arrived.tryAcquire(messages, Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
				throw new IllegalStateException(messages - this.arrived.availablePermits() + " messages never arrived");
			}
		}

		void received(byte[] payload) {
			if (this.measuring) {
				this.histogram.recordValue(System.nanoTime() - ByteBuffer.wrap(payload).getLong());
			}
			this.arrived.release();
		}

	}

	record Route(Instance sender, Instance receiver, BiConsumer<String, byte[]> send) implements AutoCloseable {

		@Override
		public void close() {
			this.sender.close();
			this.receiver.close();
		}

	}

}
