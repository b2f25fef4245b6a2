package dev.fastbus.benchmarks;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;

import dev.fastbus.testbed.TestDatabase;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.postgresql.PGConnection;

/**
 * The time from send to a remote listener at a fixed offered rate. It counts from when a
 * message was due, so a stalled sender hides nothing.
 */
final class Latency {

	static final int PER_SECOND = 200;

	private final Histogram all = new Histogram(3);

	private boolean warm;

	/**
	 * Returns a percentile over every round but the first, in milliseconds.
	 */
	double percentile(double percentile) {
		return (double) this.all.getValueAtPercentile(percentile) / 1e6;
	}

	Rig.Measurement<Double> fastbus(Workload workload) {
		return (database, length) -> {
			Round round = new Round(workload, length);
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
			Round round = new Round(Workload.base(), length);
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
			Round round = new Round(workload, length);
			try (Connection sending = database.connect();
					Connection listening = database.connect();
					Statement listen = listening.createStatement();
					PreparedStatement insert = sending.prepareStatement(
							"WITH row AS (" + PlainJdbc.insertRows(1) + ") SELECT pg_notify('messages', '')")) {
				listen.execute("SET enable_seqscan = off; LISTEN messages");
				FutureTask<Long> listener = new FutureTask<>(() -> listen(listening, round));
				new Thread(listener, "listener").start();
				Histogram histogram = round.send((channel, payload) -> {
					PlainJdbc.bindRow(insert, 0, channel, payload);
					insert.execute();
				});
				Run.expect(round.count, listener.get(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
				return record(histogram);
			}
		};
	}

	private static long listen(Connection connection, Round round) throws SQLException {
		long last = 0;
		try (PreparedStatement select = connection
			.prepareStatement("SELECT id, channel, payload FROM messages WHERE id > ? ORDER BY id")) {
			while (last < round.count) {
				connection.unwrap(PGConnection.class).getNotifications(1000);
				select.setLong(1, last);
				try (ResultSet rows = select.executeQuery()) {
					while (rows.next()) {
						last = rows.getLong(1);
						round.received(rows.getBytes(3));
					}
				}
			}
		}
		return last;
	}

	private double record(Histogram round) {
		if (this.warm) {
			this.all.add(round);
		}
		this.warm = true;
		return (double) round.getValueAtPercentile(50) / 1e6;
	}

	private interface Sender {

		void send(String channel, byte[] payload) throws SQLException;

	}

	private static final class Round {

		// These open connections and prepare statements, and are not measured.
		private static final int LEAD_IN = 50;

		private final Histogram histogram = new ConcurrentHistogram(3);

		private final Workload workload;

		private final int count;

		private final CountDownLatch outstanding;

		Round(Workload workload, Duration length) {
			this.workload = workload;
			this.count = LEAD_IN + (int) (length.toMillis() * PER_SECOND / 1000);
			this.outstanding = new CountDownLatch(this.count);
		}

		Histogram send(Sender sender) throws SQLException, InterruptedException {
			long start = System.nanoTime();
			for (int i = 0; i < this.count; i++) {
				long due = start + i * TimeUnit.SECONDS.toNanos(1) / PER_SECOND;
				while (System.nanoTime() - due < 0) {
					LockSupport.parkNanos(due - System.nanoTime());
				}
				sender.send(this.workload.channel(i),
						ByteBuffer.wrap(this.workload.payload(i).clone()).putLong(due).array());
			}
			if (!this.outstanding.await(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
				throw new IllegalStateException(this.outstanding.getCount() + " messages never arrived");
			}
			return this.histogram;
		}

		void received(byte[] payload) {
			if (this.outstanding.getCount() <= this.count - LEAD_IN) {
				this.histogram.recordValue(System.nanoTime() - ByteBuffer.wrap(payload).getLong());
			}
			this.outstanding.countDown();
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
