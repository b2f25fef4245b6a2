package dev.fastbus.sample;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.stereotype.Component;

/**
 * Logs what arrives, except for the flood that a load makes.
 */
@Component
final class ArrivalLogger {

	private static final Logger logger = LoggerFactory.getLogger(ArrivalLogger.class);

	@BroadcastListener("**")
	void onMessage(ReceivedMessage message) {
		if (!Load.sends(message.channel())) {
			logger.info("Received #{} on {}: {} bytes", message.sequence(), message.channel(), message.bytes().length);
		}
	}

	@BroadcastListener("**")
	void onGap(Gap gap) {
		logger.warn("Missed messages: {}", gap);
	}

}
