package dev.fastbus.web.sse;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Logs why clients are sent away. They all come back within seconds, so each reason is a
 * warning only now and then.
 */
final class Warnings {

	private static final Logger logger = LoggerFactory.getLogger(Warnings.class);

	private static final Duration QUIET = Duration.ofSeconds(30);

	private final Map<String, Deadline> quietUntil = new ConcurrentHashMap<>();

	void warn(String reason, @Nullable Throwable cause) {
		Deadline next = Deadline.after(QUIET);
		boolean due = next
			.equals(this.quietUntil.merge(reason, next, (current, later) -> current.hasPassed() ? later : current));
		logger.atLevel(due ? Level.WARN : Level.DEBUG)
			.setCause(cause)
			.log("Ended an event stream, whose client will try again: {}", reason);
	}

}
