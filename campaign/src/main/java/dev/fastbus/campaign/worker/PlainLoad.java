package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * Sends single messages and units, outside any transaction.
 */
final class PlainLoad extends ReceiptLoad {

	static final Duration TICK = Duration.ofMillis(50);

	// A later batch would shut out a late attempt through its tickets. While the writer
	// is quiet, only the fence does.
	private static final Duration QUIET_AFTER_FAILURE = Duration.ofMillis(700);

	private final Broadcaster broadcaster;

	private final int burst;

	PlainLoad(Sender sender, LifeFiles files, long seed, Broadcaster broadcaster, int burst) {
		super(sender, files, seed, TICK);
		this.broadcaster = broadcaster.withMode(sender.mode());
		this.burst = burst;
	}

	@Override
	void burst() {
		int unit = (this.sender == Sender.SYNC || this.random.nextInt(4) == 0) ? this.burst : 1;
		long first = attempt(this.burst);
		List<Sent> sent = new ArrayList<>();
		for (long id = first; id < first + this.burst; id += unit) {
			try {
				sent.add(new Sent(id, unit, (unit > 1) ? this.broadcaster.broadcastAll(messages(id, unit))
						: this.broadcaster.broadcast(this.sender.channel(), Ids.toPayload(id))));
				this.calls.record(Event.of(Event.Kind.ACCEPTED, id, unit));
			}
			catch (BroadcastRejectedException ex) {
				this.calls.record(Event.of(Event.Kind.REJECTED, id, unit));
				break;
			}
			catch (BroadcastFailedException ex) {
				this.calls.record(Event.of(Event.Kind.ACCEPTED, id, unit));
				this.outcomes.record(Event.of(ex.outcome(), id, unit));
				pause(QUIET_AFTER_FAILURE.toNanos());
			}
		}
		expect(sent);
	}

}
