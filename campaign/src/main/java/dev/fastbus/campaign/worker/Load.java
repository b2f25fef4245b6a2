package dev.fastbus.campaign.worker;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.campaign.history.Contents;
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

	// No fault of the campaign's is a reason for these.
	private static final Set<DiscardReason> REFUSALS = Set.of(DiscardReason.REFUSED, DiscardReason.PERMANENT_ERROR,
			DiscardReason.SPOOL_DAMAGED);

	// Bad data, a broken constraint, a limit exceeded.
	private static final String CONTENT_STATES = "(22|23|54)...";

	final Sender sender;

	final Journal calls;

	final Journal outcomes;

	final Random random;

	private final Duration tick;

	private final Thread thread;

	private volatile long nextId;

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

	final long nextId() {
		return this.nextId;
	}

	/**
	 * Takes ids for the next messages.
	 * @return the first
	 */
	final long attempt(int count) {
		long first = this.nextId;
		this.nextId = first + count;
		this.calls.record(Event.of(Event.Kind.ATTEMPTED, first, count));
		return first;
	}

	final List<OutgoingMessage> messages(long first, int count) {
		return LongStream.range(first, first + count).mapToObj(this::message).toList();
	}

	OutgoingMessage message(long id) {
		OutgoingMessage message = OutgoingMessage.of(this.sender.channel(), Contents.payload(id));
		for (Map.Entry<String, String> header : Contents.headers(id).entrySet()) {
			message = message.withHeader(header.getKey(), header.getValue());
		}
		return switch (Contents.option(id)) {
			case LASTING -> message.withTimeToLive(Duration.ofDays(1));
			case BRIEF -> message.withTimeToLive(Contents.BRIEF_LIFE);
			default -> message;
		};
	}

	final Event.Kind recordOutcome(Outcome outcome, long id, int count) {
		Event event = Event.of(outcome, id, count);
		this.outcomes.record(event);
		if (outcome instanceof Outcome.Discarded discarded && REFUSALS.contains(discarded.reason())) {
			this.calls.record(Event.of(Event.Kind.REFUSED, id, count));
		}
		return event.kind();
	}

	/**
	 * Looks through a failure's causes, since a refusal may be taken for an outage.
	 */
	final void recordIfRefused(Throwable failure, long id, int count) {
		for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
			if ((cause instanceof SQLException sql && String.valueOf(sql.getSQLState()).matches(CONTENT_STATES))
					|| (cause instanceof BroadcastRejectedException rejection
							&& rejection.reason() == BroadcastRejectedException.Reason.TOO_LARGE)) {
				this.calls.record(Event.of(Event.Kind.REFUSED, id, count));
				return;
			}
		}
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
