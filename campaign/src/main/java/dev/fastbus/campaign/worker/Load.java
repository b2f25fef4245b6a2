package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

import dev.fastbus.OutgoingMessage;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * One sending thread, which sends a burst at each tick and records every call.
 */
abstract class Load {

	private static final Duration MOST_CATCHING_UP = Duration.ofSeconds(1);

	final Sender sender;

	final Journal calls;

	final Journal outcomes;

	final Random random;

	private final Duration tick;

	private final Thread thread;

	private long nextId;

	private volatile boolean stopping;

	Load(Sender sender, LifeFiles files, long seed, Duration tick) {
		this.sender = sender;
		this.calls = new Journal(files.calls(sender));
		this.outcomes = new Journal(files.outcomes(sender));
		this.nextId = Ids.first(files.life(), sender);
		this.random = new Random(new SplittableRandom(seed ^ this.nextId).nextLong());
		this.tick = tick;
		this.thread = new Thread(this::run, "send-" + sender);
	}

	abstract void burst();

	/**
	 * Runs on the sending thread after its last burst.
	 */
	void afterLastBurst() {
	}

	/**
	 * Records the outcomes that are left, once the broadcaster has stopped.
	 */
	void finish() throws InterruptedException {
	}

	void start() {
		this.thread.start();
	}

	final void askToStop() {
		this.stopping = true;
	}

	final void awaitStop() throws InterruptedException {
		this.thread.join();
	}

	/**
	 * Takes ids for the next messages.
	 * @return the first
	 */
	final long attempt(int count) {
		long first = this.nextId;
		this.nextId += count;
		this.calls.record(Event.of(Event.Kind.ATTEMPTED, first, count));
		return first;
	}

	final List<OutgoingMessage> messages(long first, int count) {
		return LongStream.range(first, first + count)
			.mapToObj((id) -> OutgoingMessage.of(this.sender.channel(), Ids.toPayload(id)))
			.toList();
	}

	static void pause(long nanos) {
		try {
			TimeUnit.NANOSECONDS.sleep(nanos);
		}
		catch (InterruptedException ex) {
			throw new IllegalStateException("Nothing should interrupt this thread", ex);
		}
	}

	private void run() {
		long due = System.nanoTime();
		while (!this.stopping) {
			burst();
			due = Math.max(due + this.tick.toNanos(), System.nanoTime() - MOST_CATCHING_UP.toNanos());
			pause(due - System.nanoTime());
		}
		afterLastBurst();
	}

}
