package dev.fastbus.web.sse;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.web.ReactiveBroadcastStreams;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

import org.springframework.http.HttpStatus;
import org.springframework.http.codec.ServerSentEvent;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.Assert;
import org.springframework.web.server.ServerWebExchange;

/**
 * Serves {@link EventStreams} to WebFlux requests.
 */
public final class FluxBroadcastStreams implements ReactiveBroadcastStreams {

	private static final Duration SNAPSHOT_TIMEOUT = Duration.ofSeconds(30);

	private final EventStreams streams;

	private final View view;

	public FluxBroadcastStreams(EventStreams streams) {
		this(streams, View.EVERYTHING);
	}

	private FluxBroadcastStreams(EventStreams streams, View view) {
		this.streams = streams;
		this.view = view;
	}

	@Override
	public ReactiveBroadcastStreams withFilter(Predicate<? super ReceivedMessage> filter) {
		return new FluxBroadcastStreams(this.streams, this.view.withFilter(filter));
	}

	@Override
	public ReactiveBroadcastStreams withMapper(Function<? super ReceivedMessage, ? extends @Nullable Object> mapper) {
		Assert.notNull(mapper, "The mapper must not be null");
		return new FluxBroadcastStreams(this.streams, this.view.withMapper((message) -> {
			Object value = mapper.apply(message);
			// JSON would show the publisher's own fields, and nobody would subscribe.
			Assert.state(!(value instanceof Publisher), "A mapper returns a value, not a Publisher. It may block");
			return value;
		}));
	}

	@Override
	public Flux<ServerSentEvent<String>> open(String pattern, ServerWebExchange exchange) {
		return serve(pattern, exchange, (context) -> this.view);
	}

	@Override
	public Flux<ServerSentEvent<String>> open(String pattern, ServerWebExchange exchange,
			Supplier<? extends Mono<?>> snapshot) {
		Assert.notNull(snapshot, "The snapshot supplier must not be null");
		return serve(pattern, exchange, (context) -> this.view
			.withSnapshot(() -> snapshot.get().contextWrite(context).block(SNAPSHOT_TIMEOUT)));
	}

	private Flux<ServerSentEvent<String>> serve(String pattern, ServerWebExchange exchange,
			Function<ContextView, View> view) {
		ServerHttpRequest request = exchange.getRequest();
		ServerHttpResponse response = exchange.getResponse();
		StreamRequest wanted;
		try {
			wanted = StreamRequest.parse(pattern, request.getHeaders()::getFirst, request.getQueryParams()::getFirst);
		}
		catch (IllegalArgumentException ex) {
			return Mono.defer(() -> refuse(response, ex)).thenMany(Flux.empty());
		}
		StreamRequest.STREAM_HEADERS.forEach(response.getHeaders()::set);
		AtomicBoolean subscribed = new AtomicBoolean();
		return Flux.create((sink) -> {
			// Starting over from the request would repeat messages, or skip them unseen.
			Assert.state(!subscribed.getAndSet(true),
					"An event stream can be subscribed to once. Let it end: the client resumes from its last event");
			this.streams.serveLater(wanted, view.apply(sink.contextView()),
					new FluxClient(sink, Transport.of(response)));
		});
	}

	private static Mono<Void> refuse(ServerHttpResponse response, IllegalArgumentException reason) {
		response.setStatusCode(HttpStatus.BAD_REQUEST);
		StreamRequest.REFUSAL_HEADERS.forEach(response.getHeaders()::set);
		return response.writeWith(Mono.just(response.bufferFactory().wrap(Event.utf8(reason.getMessage() + "\n"))));
	}

	private record FluxClient(FluxSink<ServerSentEvent<String>> sink,
			Transport transport) implements EventStreams.WaitingClient {

		@Override
		public Connection connect(Connection.Listener listener) {
			return new FluxConnection(this.sink, this.transport, listener);
		}

		@Override
		public void sendAway(Opening answer) {
			this.sink.next(FluxConnection.toSpring(answer)).complete();
		}

		@Override
		public boolean hasLeft() {
			return this.sink.isCancelled();
		}

		@Override
		public void fail(Throwable cause) {
			this.sink.error(cause);
		}

	}

}
