package dev.fastbus.broadcast;

import java.util.List;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.OutgoingMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The error handler of an application that declares none.
 */
public final class LoggingErrorHandler implements BroadcastErrorHandler {

	private static final Logger logger = LoggerFactory.getLogger(LoggingErrorHandler.class);

	private static final int MAX_CHANNELS = 10;

	@Override
	public void handle(BroadcastFailure failure) {
		List<String> channels = failure.messages()
			.stream()
			.map(OutgoingMessage::channel)
			.distinct()
			.limit(MAX_CHANNELS)
			.toList();
		logger.error("{}{}", failure, channels.isEmpty() ? "" : " Channels include " + channels);
	}

}
