package dev.fastbus.sample;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FastbusException;
import dev.fastbus.OutgoingMessage;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

/**
 * Sends the same steady stream in every mode for a while, a thread to each.
 */
final class Load {

	private static final String CHANNEL_PREFIX = "load.";

	/** Counts the messages whose call threw, which no other meter tells apart. */
	static final String THROWN = "sample.load.thrown";

	private static final int TICKS_PER_SECOND = 20;

	private static final long TICK = TimeUnit.SECONDS.toNanos(1) / TICKS_PER_SECOND;

	private final CountDownLatch stopped = new CountDownLatch(1);

	private final int rate;

	private final long end;

	private Load(int rate, Duration duration) {
		this.rate = rate;
		this.end = System.nanoTime() + duration.toNanos();
	}

	static Load start(Broadcaster broadcaster, MeterRegistry registry, int rate, Duration duration) {
		Load load = new Load(rate, duration);
		for (DeliveryMode mode : DeliveryMode.values()) {
			Counter thrown = registry.counter(THROWN, "mode", mode.label());
			Thread thread = new Thread(() -> load.run(broadcaster.withMode(mode), mode, thrown),
					"load-" + mode.label());
			thread.setDaemon(true);
			thread.start();
		}
		return load;
	}

	static boolean sends(String channel) {
		return channel.startsWith(CHANNEL_PREFIX);
	}

	Duration remaining() {
		return Duration.ofNanos((this.stopped.getCount() > 0) ? Math.max(0, this.end - System.nanoTime()) : 0);
	}

	void stop() {
		this.stopped.countDown();
	}

	private void run(Broadcaster broadcaster, DeliveryMode mode, Counter thrown) {
		long sent = 0;
		long next = System.nanoTime();
		for (long tick = 1; awaitTick(next); tick++) {
			List<OutgoingMessage> messages = new ArrayList<>();
			while (sent < tick * this.rate / TICKS_PER_SECOND) {
				messages.add(OutgoingMessage.of(CHANNEL_PREFIX + mode.label(), Long.toString(++sent)));
			}
			try {
				if (!messages.isEmpty()) {
					broadcaster.broadcastAll(messages);
				}
			}
			catch (FastbusException ex) {
				thrown.increment(messages.size());
			}
			// A caller that was blocked for long doesn't make up for it with a burst.
			next = Math.max(next + TICK, System.nanoTime() - 4 * TICK);
		}
	}

	private boolean awaitTick(long nanoTime) {
		try {
			return !this.stopped.await(nanoTime - System.nanoTime(), TimeUnit.NANOSECONDS) && !remaining().isZero();
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return false;
		}
	}

}
