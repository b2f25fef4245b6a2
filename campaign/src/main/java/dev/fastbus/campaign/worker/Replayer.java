package dev.fastbus.campaign.worker;

import java.time.Duration;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.Gap;
import dev.fastbus.HistoryException;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;

/**
 * Follows the log by replays, each from where the last one ended or failed.
 */
final class Replayer implements BroadcastHandler {

	static final String THREAD = "replay";

	private static final Duration PAUSE = Duration.ofMillis(250);

	private final BroadcastHistory history;

	private final Journal journal;

	private StartPosition start = StartPosition.earliest();

	private volatile long reached;

	private volatile boolean stopping;

	Replayer(BroadcastHistory history, LifeFiles files) {
		this.history = history;
		this.journal = new Journal(files.received(Listener.REPLAY));
	}

	void start() {
		new Thread(this::run, THREAD).start();
	}

	void askToStop() {
		this.stopping = true;
	}

	/**
	 * Returns the head at which the last whole replay ended.
	 */
	long reached() {
		return this.reached;
	}

	private void run() {
		while (!this.stopping) {
			try {
				Position head = this.history.replay(Listener.REPLAY_PATTERN, this.start).run(this);
				this.start = StartPosition.after(head);
				this.reached = head.sequence();
			}
			catch (RuntimeException | Error ex) {
				if (!(ex instanceof HistoryException || InjectedErrors.caused(ex) || this.stopping)) {
					throw ex;
				}
			}
			Load.pause(PAUSE.toNanos());
		}
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		this.journal.record(Event.of(message));
		this.start = StartPosition.after(message.position());
	}

	@Override
	public void onGap(Gap gap) {
		this.journal.record(Event.of(gap));
		this.start = StartPosition.after(gap.position());
	}

}
