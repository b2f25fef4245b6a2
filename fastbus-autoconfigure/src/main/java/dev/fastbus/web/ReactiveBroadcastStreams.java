package dev.fastbus.web;

import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.ReceivedMessage;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import org.springframework.http.codec.ServerSentEvent;
import org.springframework.web.server.ServerWebExchange;

/**
 * {@link BroadcastStreams} for WebFlux, with the same events, ids and limits:
 *
 * <pre class="code">
 * &#064;GetMapping("/orders/events")
 * Flux&lt;ServerSentEvent&lt;String&gt;&gt; events(ServerWebExchange exchange) {
 *     return this.streams.open("orders.*", exchange);
 * }
 * </pre>
 *
 * A subscriber that falls behind is not buffered for: its stream reads on from the log
 * when it has caught up.
 *
 * @since 0.2.0
 */
public interface ReactiveBroadcastStreams {

	/**
	 * Returns streams that carry only the messages that a filter accepts.
	 * @param filter runs on a fastbus thread, where it may block
	 * @return the streams; this object is unchanged
	 * @see BroadcastStreams#withFilter
	 */
	ReactiveBroadcastStreams withFilter(Predicate<? super ReceivedMessage> filter);

	/**
	 * Returns streams in which a message's data is a mapper's value, as JSON.
	 * @param mapper runs on a fastbus thread, where it may block. It gives the value
	 * itself, not a publisher.
	 * @return the streams; this object is unchanged
	 * @see BroadcastStreams#withMapper
	 */
	ReactiveBroadcastStreams withMapper(Function<? super ReceivedMessage, ? extends @Nullable Object> mapper);

	/**
	 * Sets the response's headers, and returns its body. That begins after the
	 * {@code Last-Event-ID} header, else after the {@code lastEventId} parameter, else
	 * when it is subscribed to. It completes whenever the client should reconnect. A bad
	 * pattern or id is answered with a 400.
	 * @param pattern the channels, as for {@link dev.fastbus.Receiver#subscribe}
	 * @param exchange the request and its response
	 * @return events whose data is JSON, for one subscriber
	 */
	Flux<ServerSentEvent<String>> open(String pattern, ServerWebExchange exchange);

	/**
	 * Returns a stream that sends the current state to a client with no position, and
	 * again after each gap. The position is fixed before the supplier runs, so no change
	 * falls between the two; messages that follow may already be part of the snapshot.
	 * @param pattern the channels
	 * @param exchange the request and its response
	 * @param snapshot gives a value to write as JSON, in the subscriber's context. If it
	 * fails or takes over 30 seconds, that is logged, the stream ends and the client
	 * tries again.
	 * @return events whose data is JSON, for one subscriber
	 * @see #open(String, ServerWebExchange)
	 */
	Flux<ServerSentEvent<String>> open(String pattern, ServerWebExchange exchange,
			Supplier<? extends Mono<?>> snapshot);

}
