package dev.fastbus.web;

import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.ReceivedMessage;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

/**
 * Answers a request with a resumable stream of server-sent events. Call it from a
 * {@code void} controller method, once that has decided who may read the pattern:
 *
 * <pre class="code">
 * &#064;GetMapping("/orders/events")
 * void events(HttpServletRequest request, HttpServletResponse response) {
 *     this.streams.open("orders.*", request, response);
 * }
 * </pre>
 *
 * The data of every event is JSON, and its id is a position that is valid on any
 * instance.
 * <ul>
 * <li>{@code message}, the default type: {@code channel}, {@code sequence},
 * {@code timestamp}, {@code headers}, and {@code text}, or {@code base64} for a payload
 * that is not UTF-8.
 * <li>{@code gap}: {@code reason}, and {@code missed} if that is known.
 * <li>{@code snapshot}: the supplier's value.
 * <li>{@code heartbeat}: nothing but a position.
 * </ul>
 *
 * @see ReactiveBroadcastStreams
 */
public interface BroadcastStreams {

	/**
	 * Returns streams that carry only the messages that a filter accepts, and any earlier
	 * filter too. A client's id still moves past the others.
	 * @param filter runs for each stream and message, in order, on a thread with no
	 * request or security context: capture who the user is beforehand. If it throws, that
	 * is logged and counted, and the client gets a {@code FILTER_FAILED} gap in place of
	 * the message.
	 * @return the streams; this object is unchanged
	 * @since 0.2.0
	 */
	default BroadcastStreams withFilter(Predicate<? super ReceivedMessage> filter) {
		throw new UnsupportedOperationException(getClass().getName() + " does not implement withFilter");
	}

	/**
	 * Returns streams in which a message's data is a mapper's value, as JSON, and nothing
	 * else of the message.
	 * @param mapper runs as a {@link #withFilter filter} does, for the messages that
	 * pass. If it throws, or JSON cannot hold its value, the gap is
	 * {@code MAPPER_FAILED}.
	 * @return the streams; this object is unchanged
	 * @throws IllegalStateException if these streams have a mapper already
	 * @since 0.2.0
	 */
	default BroadcastStreams withMapper(Function<? super ReceivedMessage, ? extends @Nullable Object> mapper) {
		throw new UnsupportedOperationException(getClass().getName() + " does not implement withMapper");
	}

	/**
	 * Starts a stream and returns; no thread stays with it. It begins after the
	 * {@code Last-Event-ID} header, else after the {@code lastEventId} parameter, else
	 * now.
	 * <p>
	 * A bad pattern or id is answered with a 400. When the stream cannot be served for
	 * the time being (an outage, a shutdown, too many streams) the answer is a 200 that
	 * ends at once, since any other status stops {@code EventSource} for good. It leaves
	 * the client an id, so that it later gets what it missed, or a gap.
	 * @param pattern the channels, as for {@link dev.fastbus.Receiver#subscribe}
	 * @param request the request
	 * @param response the response, which the caller must leave alone from here on
	 */
	void open(String pattern, HttpServletRequest request, HttpServletResponse response);

	/**
	 * Starts a stream that sends the current state to a client with no position, and
	 * again after each gap. The position is fixed before the supplier runs, so no change
	 * falls between the two; messages that follow may already be part of the snapshot.
	 * @param pattern the channels
	 * @param request the request
	 * @param response the response
	 * @param snapshot gives a value to write as JSON. After a gap it runs outside the
	 * request. If it throws, that is logged, the stream ends and the client tries again.
	 * @see #open(String, HttpServletRequest, HttpServletResponse)
	 */
	void open(String pattern, HttpServletRequest request, HttpServletResponse response,
			Supplier<? extends @Nullable Object> snapshot);

}
