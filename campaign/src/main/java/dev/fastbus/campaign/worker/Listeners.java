package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import org.springframework.jdbc.core.JdbcTemplate;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;

/**
 * The three receivers of a worker, which record all that they get.
 */
final class Listeners {

	private Listeners() {
	}

	static final class Everything {

		private final Journal journal;

		private volatile long sequence;

		Everything(LifeFiles files) {
			this.journal = new Journal(files.received(Listener.EVERYTHING));
		}

		@BroadcastListener(Listener.EVERYTHING_PATTERN)
		void onMessage(ReceivedMessage message) {
			record(Event.of(message));
		}

		@BroadcastListener(Listener.EVERYTHING_PATTERN)
		void onGap(Gap gap) {
			record(Event.of(gap));
		}

		private void record(Event event) {
			this.journal.record(event);
			this.sequence = event.sequence();
		}

		long sequence() {
			return this.sequence;
		}

	}

	static final class Slow implements BroadcastHandler {

		private static final Duration AWAKE = Duration.ofSeconds(4);

		private static final Duration NAP = Duration.ofSeconds(5);

		private final Journal journal;

		private final CountDownLatch woken = new CountDownLatch(1);

		private long nextNap = System.nanoTime() + AWAKE.toNanos();

		Slow(LifeFiles files) {
			this.journal = new Journal(files.received(Listener.SLOW));
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			this.journal.record(Event.of(message));
			if (System.nanoTime() - this.nextNap > 0) {
				nap();
			}
		}

		private void nap() {
			try {
				var unused = this.woken.await(NAP.toNanos(), TimeUnit.NANOSECONDS);
				this.nextNap = System.nanoTime() + AWAKE.toNanos();
			}
			catch (InterruptedException ex) {
				Thread.currentThread().interrupt();
			}
		}

		@Override
		public void onGap(Gap gap) {
			this.journal.record(Event.of(gap));
		}

		void stopNapping() {
			this.woken.countDown();
		}

		void caughtUp(long sequence) {
			this.journal.record(new Event(Event.Kind.CAUGHT_UP, 0, sequence, 0, 1));
		}

	}

	/**
	 * Its rows commit with its position, so all instances together write one history.
	 */
	static final class Durable {

		private final JdbcTemplate jdbc;

		Durable(JdbcTemplate jdbc) {
			this.jdbc = jdbc;
		}

		@BroadcastListener(value = Listener.DURABLE_PATTERN, durable = "ledger")
		void onMessage(ReceivedMessage message) {
			record(Event.of(message));
		}

		@BroadcastListener(value = Listener.DURABLE_PATTERN, durable = "ledger")
		void onGap(Gap gap) {
			record(Event.of(gap));
		}

		private void record(Event event) {
			this.jdbc.update("INSERT INTO campaign.ledger (kind, id, sequence, batch) VALUES (?, ?, ?, ?)",
					event.kind().name(), event.id(), event.sequence(), event.batch());
		}

	}

}
