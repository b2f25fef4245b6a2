package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * A load whose outcomes come through receipts, which a second thread awaits in order.
 */
abstract class ReceiptLoad extends Load {

	private static final Duration WAIT = Duration.ofMillis(200);

	private final BlockingQueue<List<Sent>> bursts = new LinkedBlockingQueue<>();

	private final Thread collector = new Thread(this::collect, "collect-" + this.sender);

	private volatile boolean finishing;

	ReceiptLoad(Sender sender, LifeFiles files, long seed, Duration tick) {
		super(sender, files, seed, tick);
	}

	final void expect(List<Sent> burst) {
		if (!burst.isEmpty()) {
			this.bursts.add(burst);
		}
	}

	@Override
	final void start() {
		super.start();
		this.collector.start();
	}

	@Override
	final void finish() throws InterruptedException {
		this.finishing = true;
		this.bursts.add(List.of());
		this.collector.join();
	}

	private void collect() {
		try {
			for (List<Sent> burst = this.bursts.take(); !burst.isEmpty(); burst = this.bursts.take()) {
				burst.forEach(this::collect);
			}
		}
		catch (InterruptedException ex) {
			throw new IllegalStateException("Nothing should interrupt this thread", ex);
		}
	}

	private void collect(Sent sent) {
		for (boolean last = false; !last;) {
			last = this.finishing;
			try {
				Outcome outcome = sent.receipt().await(last ? Duration.ZERO : WAIT);
				recordOutcome(outcome, sent.id(), sent.count());
				return;
			}
			catch (ReceiptTimeoutException expected) {
				// If it never gets an outcome, the checker will say so.
			}
		}
	}

	record Sent(long id, int count, Receipt receipt) {

	}

}
