package dev.fastbus.sample;

import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.ReceiptTimeoutException;
import jakarta.servlet.http.HttpServletRequest;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.ResponseEntity;
import org.springframework.util.unit.DataSize;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Broadcasts a request's body and answers with the outcome.
 */
@RestController
final class ChannelController {

	private static final Duration PATIENCE = Duration.ofSeconds(5);

	private final Broadcaster broadcaster;

	private final int maxBytes;

	ChannelController(Broadcaster broadcaster, @Value("${fastbus.max-message-size:4MB}") DataSize maxSize) {
		this.broadcaster = broadcaster;
		this.maxBytes = Math.toIntExact(maxSize.toBytes());
	}

	@PostMapping("/api/channels/{channel}")
	ResponseEntity<Answer> send(@PathVariable String channel, HttpServletRequest request) throws IOException {
		BadInput.requireWholePath(request);
		// The body comes first: asking for a parameter would parse a form and use it up.
		byte[] payload = readBody(request);
		String mode = request.getParameter("mode");
		Broadcaster chosen = (mode == null || mode.isEmpty()) ? this.broadcaster
				: this.broadcaster.withMode(parseMode(mode));
		try {
			return Answer.of(chosen.broadcast(channel, payload).await(PATIENCE), null);
		}
		catch (BroadcastFailedException ex) {
			return Answer.of(ex.outcome(), ex.getMessage());
		}
		catch (BroadcastRejectedException ex) {
			return Answer.rejected(ex);
		}
		catch (ReceiptTimeoutException ex) {
			return Answer.pending(PATIENCE);
		}
	}

	private byte[] readBody(HttpServletRequest request) throws IOException {
		byte[] body = request.getInputStream().readNBytes(this.maxBytes + 1);
		if (body.length > this.maxBytes) {
			throw new IllegalArgumentException(String.format(Locale.ROOT,
					"The body is larger than fastbus.max-message-size, %,d bytes", this.maxBytes));
		}
		return body;
	}

	private static DeliveryMode parseMode(String text) {
		for (DeliveryMode mode : DeliveryMode.values()) {
			if (mode.label().equalsIgnoreCase(text) || mode.name().equalsIgnoreCase(text)) {
				return mode;
			}
		}
		throw new IllegalArgumentException("There is no mode '" + text + "'. The modes are "
				+ Arrays.stream(DeliveryMode.values()).map(DeliveryMode::label).toList());
	}

}
