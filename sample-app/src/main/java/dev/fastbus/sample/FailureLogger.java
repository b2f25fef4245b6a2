package dev.fastbus.sample;

import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.stereotype.Component;

/**
 * Hears of every message that is discarded or in doubt. A real application might send
 * them again or keep them elsewhere.
 */
@Component
final class FailureLogger implements BroadcastErrorHandler {

	private static final Logger logger = LoggerFactory.getLogger(FailureLogger.class);

	private long failedInLoads;

	private long quietUntil = System.nanoTime();

	@Override
	public synchronized void handle(BroadcastFailure failure) {
		if (failure.messages().isEmpty()
				|| !failure.messages().stream().allMatch((each) -> Load.sends(each.channel()))) {
			logger.error("{}", failure);
			return;
		}
		// A load fails dozens of times a second in an outage.
		this.failedInLoads += failure.count();
		if (System.nanoTime() - this.quietUntil >= 0) {
			this.quietUntil = System.nanoTime() + TimeUnit.SECONDS.toNanos(2);
			logger.error("{} messages of loads have failed so far, most recently {}", this.failedInLoads, failure);
		}
	}

}
