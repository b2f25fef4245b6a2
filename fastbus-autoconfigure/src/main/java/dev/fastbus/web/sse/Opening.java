package dev.fastbus.web.sse;

import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

import org.jspecify.annotations.Nullable;

/**
 * The few bytes that a response begins with, and all that a client gets if it is sent
 * away.
 *
 * @param comment why it is sent away, if it is
 * @param retry how long it waits before it reconnects
 * @param event a short event that gives it an id, if any
 */
record Opening(@Nullable String comment, Duration retry, @Nullable Event event) {

	// The jitter spreads out the clients of an instance that stops.
	static Opening of(@Nullable String comment, Duration leastDelay, @Nullable Event event) {
		return new Opening(comment,
				leastDelay.plusMillis(ThreadLocalRandom.current().nextLong(leastDelay.toMillis() + 1)), event);
	}

	byte[] bytes() {
		ByteArrayOutputStream bytes = new ByteArrayOutputStream();
		if (this.comment != null) {
			bytes.writeBytes(Event.utf8(": " + this.comment + "\n"));
		}
		bytes.writeBytes(Event.utf8("retry: " + this.retry.toMillis() + "\n"));
		bytes.writeBytes((this.event != null) ? this.event.bytes() : Event.utf8("\n"));
		return bytes.toByteArray();
	}

}
