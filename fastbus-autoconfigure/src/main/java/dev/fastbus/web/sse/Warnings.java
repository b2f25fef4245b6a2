package dev.fastbus.web.sse;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.support.Deadline;
import dev.fastbus.web.sse.Events.StreamGap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Logs what goes wrong with streams. Many have the same trouble, and their clients come
 * back within seconds, so each kind is a warning only now and then.
 */
final class Warnings {

	private static final Logger logger = LoggerFactory.getLogger(Warnings.class);

	private static final Duration QUIET = Duration.ofSeconds(30);

	private final Map<String, Deadline> quietUntil = new ConcurrentHashMap<>();

	void ended(String reason, @Nullable Throwable cause) {
		logger.atLevel(levelOf(reason))
			.setCause(cause)
			.log("Ended an event stream, whose client will try again: {}", reason);
	}

	void replacedByGap(ReceivedMessage message, StreamGap reason, Throwable cause) {
		logger.atLevel(levelOf(reason + " " + cause.getClass().getName()))
			.setCause(cause)
			.log("An event stream got a {} gap in place of {}", reason, message);
	}

	private Level levelOf(String kind) {
		Deadline next = Deadline.after(QUIET);
		boolean due = next
			.equals(this.quietUntil.merge(kind, next, (current, later) -> current.hasPassed() ? later : current));
		return due ? Level.WARN : Level.DEBUG;
	}

}
