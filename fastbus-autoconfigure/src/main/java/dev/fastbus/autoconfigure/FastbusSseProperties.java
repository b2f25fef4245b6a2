package dev.fastbus.autoconfigure;

import java.time.Duration;

import dev.fastbus.web.sse.SseSettings;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Properties of server-sent event streams.
 *
 * @param maxStreams Most streams open on one instance. Further clients are told to try
 * again.
 * @param bufferSize Unsent bytes at which a stream stops reading the log until its client
 * has caught up.
 * @param heartbeatInterval Time between heartbeats, which advance a client's position and
 * keep proxies from closing the stream.
 * @param stallTimeout How long a client may take nothing before its stream is ended.
 * @param reconnectDelay How long a browser waits before it reconnects. Up to as much
 * again is added at random.
 */
@ConfigurationProperties("fastbus.sse")
public record FastbusSseProperties(@DefaultValue("4000") int maxStreams, @DefaultValue("128KB") DataSize bufferSize,
		@DefaultValue("15s") Duration heartbeatInterval, @DefaultValue("15s") Duration stallTimeout,
		@DefaultValue("1s") Duration reconnectDelay) {

	SseSettings toSettings() {
		PropertyChecks.positive("sse.max-streams", this.maxStreams);
		PropertyChecks.positive("sse.buffer-size", this.bufferSize);
		PropertyChecks.positive("sse.heartbeat-interval", this.heartbeatInterval);
		PropertyChecks.positive("sse.stall-timeout", this.stallTimeout);
		PropertyChecks.positive("sse.reconnect-delay", this.reconnectDelay);
		return new SseSettings(this.maxStreams, this.bufferSize.toBytes(), this.heartbeatInterval, this.stallTimeout,
				this.reconnectDelay);
	}

}
