package dev.fastbus.sample;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;

/**
 * Logs what arrives, except for the flood that a load makes.
 */
@Component
final class ArrivalLogger {

	private static final Logger logger = LoggerFactory.getLogger(ArrivalLogger.class);

	private final String instance;

	ArrivalLogger(@Value("${sample.instance}") String instance) {
		this.instance = instance;
	}

	@BroadcastListener("**")
	void onMessage(ReceivedMessage message) {
		if (!Load.sends(message.channel())) {
			logger.info("{} received #{} on {}: {} bytes", this.instance, message.sequence(), message.channel(),
					message.bytes().length);
		}
	}

	@BroadcastListener("**")
	void onGap(Gap gap) {
		logger.warn("{} missed messages: {}", this.instance, gap);
	}

}
