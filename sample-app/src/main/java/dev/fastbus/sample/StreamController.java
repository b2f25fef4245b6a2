package dev.fastbus.sample;

import dev.fastbus.web.BroadcastStreams;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/**
 * Streams any channel to a browser. A real application checks here who may read it.
 */
@RestController
final class StreamController {

	private final BroadcastStreams streams;

	StreamController(BroadcastStreams streams) {
		this.streams = streams;
	}

	@GetMapping("/api/channels/{pattern}/events")
	void events(@PathVariable String pattern, HttpServletRequest request, HttpServletResponse response) {
		BadInput.requireWholePath(request);
		this.streams.open(pattern, request, response);
	}

}
