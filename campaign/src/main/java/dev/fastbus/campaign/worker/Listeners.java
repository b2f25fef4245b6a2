package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;
import dev.fastbus.campaign.history.Sender;

import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The receivers of a worker, which record all that they get.
 */
final class Listeners {

	private Listeners() {
	}

	private static void insert(JdbcTemplate jdbc, String table, Event event) {
		jdbc.update("INSERT INTO campaign." + table + " (kind, id, sequence, batch) VALUES (?, ?, ?, ?)",
				event.kind().name(), event.id(), event.sequence(), event.batch());
	}

	static final class Everything {

		private final Journal journal;

		private final int life;

		private final Map<Sender, Long> lastSequences = new ConcurrentHashMap<>();

		private final Map<Sender, Long> lastOwnIds = new ConcurrentHashMap<>();

		private volatile long sequence;

		Everything(LifeFiles files) {
			this.life = files.life();
			this.journal = new Journal(files.received(Listener.EVERYTHING));
		}

		@BroadcastListener(Listener.EVERYTHING_PATTERN)
		void onMessage(ReceivedMessage message) {
			Event event = Event.of(message);
			record(event);
			if (event.kind() == Event.Kind.MESSAGE) {
				Sender sender = Ids.sender(event.id());
				if (sender.setsExpectations()) {
					this.lastSequences.put(sender, event.sequence());
				}
				if (Ids.life(event.id()) == this.life) {
					this.lastOwnIds.put(sender, event.id());
				}
			}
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

		long lastSequenceOf(Sender sender) {
			return this.lastSequences.getOrDefault(sender, 0L);
		}

		/**
		 * Tells whether this message of its own worker has arrived, or a later one of the
		 * same sender.
		 */
		boolean hasReached(long id) {
			return this.lastOwnIds.getOrDefault(Ids.sender(id), 0L) >= id;
		}

	}

	static final class Slow implements BroadcastHandler {

		private static final Duration AWAKE = Duration.ofSeconds(4);

		private static final Duration NAP = Duration.ofSeconds(5);

		// For the time that a read's answer spends on a bad link.
		private static final Duration GRACE = Duration.ofSeconds(4);

		private final Journal journal;

		private final CountDownLatch woken = new CountDownLatch(1);

		private long nextNap = System.nanoTime() + AWAKE.toNanos();

		private Instant wokeAt = Instant.EPOCH;

		Slow(LifeFiles files) {
			this.journal = new Journal(files.received(Listener.SLOW));
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			Event event = Event.of(message);
			this.journal.record(isOverdue(event, message)
					? new Event(Event.Kind.OVERDUE, event.id(), event.sequence(), event.batch(), 1) : event);
			if (System.nanoTime() - this.nextNap > 0) {
				nap();
			}
		}

		// Judged by the end of the last nap, which was certainly before fastbus looked.
		private boolean isOverdue(Event event, ReceivedMessage message) {
			return event.kind() == Event.Kind.MESSAGE && Contents.option(event.id()) == Contents.Option.BRIEF
					&& message.timestamp().plus(Contents.BRIEF_LIFE).plus(GRACE).isBefore(this.wokeAt);
		}

		private void nap() {
			try {
				var unused = this.woken.await(NAP.toNanos(), TimeUnit.NANOSECONDS);
				this.wokeAt = Instant.now();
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
			insert(this.jdbc, "ledger", event);
		}

	}

	/**
	 * The same in partitions and batches, so that the instances write one history for
	 * each key.
	 */
	static final class Partitioned {

		private final JdbcTemplate jdbc;

		Partitioned(JdbcTemplate jdbc) {
			this.jdbc = jdbc;
		}

		@BroadcastListener(value = Listener.DURABLE_PATTERN, durable = "keyed", partitions = Listener.PARTITIONS,
				batchSize = 4)
		void onMessages(List<ReceivedMessage> messages) {
			messages.forEach((message) -> insert(this.jdbc, "keyed", Event.of(message)));
		}

		@BroadcastListener(value = Listener.DURABLE_PATTERN, durable = "keyed")
		void onGap(Gap gap) {
			insert(this.jdbc, "keyed", Event.of(gap));
		}

	}

}
