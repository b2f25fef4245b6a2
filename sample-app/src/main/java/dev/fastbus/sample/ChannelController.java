package dev.fastbus.sample;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.UUID;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import jakarta.servlet.http.HttpServletRequest;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.util.unit.DataSize;
import org.springframework.web.bind.ServletRequestUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * Broadcasts a request's body and answers with the outcome.
 */
@RestController
final class ChannelController {

	private static final Duration PATIENCE = Duration.ofSeconds(5);

	private static final int MAX_FOLLOWED = 1000;

	private final Cache<UUID, Receipt> followed = Caffeine.newBuilder().maximumSize(MAX_FOLLOWED).build();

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
		boolean wait = ServletRequestUtils.getBooleanParameter(request, "wait", true);
		try {
			return answer(UUID.randomUUID(), chosen.broadcast(channel, payload), wait ? PATIENCE : Duration.ZERO);
		}
		catch (BroadcastFailedException ex) {
			return Answer.of(ex.outcome(), ex.getMessage());
		}
		catch (BroadcastRejectedException ex) {
			return Answer.rejected(ex);
		}
	}

	/** Tells what has become of a message that was still queued. */
	@GetMapping("/api/outcomes/{id}")
	ResponseEntity<Answer> outcome(@PathVariable UUID id) {
		Receipt receipt = this.followed.getIfPresent(id);
		if (receipt == null) {
			throw new ResponseStatusException(HttpStatus.NOT_FOUND,
					"The sample follows at most " + MAX_FOLLOWED + " messages, and none across a restart.");
		}
		return answer(id, receipt, Duration.ZERO);
	}

	private ResponseEntity<Answer> answer(UUID id, Receipt receipt, Duration patience) {
		try {
			return Answer.of(receipt.await(patience), null);
		}
		catch (ReceiptTimeoutException ex) {
			this.followed.put(id, receipt);
			return Answer.pending(URI.create("/api/outcomes/" + id));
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
