package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * Sends single messages and units, outside any transaction.
 */
class PlainLoad extends ReceiptLoad {

	static final Duration TICK = Duration.ofMillis(50);

	private final Broadcaster broadcaster;

	private final Lull lull;

	private final int burst;

	PlainLoad(Sender sender, LifeFiles files, long seed, Broadcaster broadcaster, Lull lull, Duration tick, int burst) {
		super(sender, files, seed, tick);
		this.broadcaster = broadcaster.withMode(sender.mode());
		this.lull = lull;
		this.burst = burst;
	}

	/**
	 * Chooses whether the next burst is one unit.
	 */
	boolean sendsUnit() {
		return this.sender == Sender.SYNC || this.random.nextInt(4) == 0;
	}

	@Override
	final void burst() {
		int unit = sendsUnit() ? this.burst : 1;
		long first = attempt(this.burst);
		List<Sent> sent = new ArrayList<>();
		for (long id = first; id < first + this.burst; id += unit) {
			if (this.sender.mode() == DeliveryMode.SYNC) {
				this.lull.awaitEnd();
			}
			try {
				sent.add(new Sent(id, unit, (unit > 1) ? this.broadcaster.broadcastAll(messages(id, unit))
						: this.broadcaster.broadcast(message(id))));
				this.calls.record(Event.of(Event.Kind.ACCEPTED, id, unit));
			}
			catch (BroadcastRejectedException ex) {
				this.calls.record(Event.of(Event.Kind.REJECTED, id, unit));
				recordIfRefused(ex, id, unit);
				break;
			}
			catch (BroadcastFailedException ex) {
				this.calls.record(Event.of(Event.Kind.ACCEPTED, id, unit));
				recordIfRefused(ex, id, unit);
				if (recordOutcome(ex.outcome(), id, unit) != Event.Kind.UNEXPECTED) {
					this.lull.begin();
				}
			}
		}
		expect(sent);
	}

}
