package dev.fastbus.web.sse;

import java.time.Duration;

/**
 * The limits of event streams.
 *
 * @param maxStreams the most open streams
 * @param bufferSize the unsent bytes at which a stream stops reading the log
 * @param heartbeatInterval the time between heartbeats
 * @param stallTimeout how long a client may take nothing
 * @param reconnectDelay the least time a browser waits before it reconnects
 */
public record SseSettings(int maxStreams, long bufferSize, Duration heartbeatInterval, Duration stallTimeout,
		Duration reconnectDelay) {
}
