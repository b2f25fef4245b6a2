package dev.fastbus.web.sse;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOutboundBuffer;
import org.jspecify.annotations.Nullable;
import reactor.netty.http.server.HttpServerResponse;

import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;

/**
 * Reactor Netty's socket. Demand alone would not do there: it asks for dozens of events
 * ahead, whatever their size, and waits for ever on a client that has stopped reading.
 */
final class NettyTransport implements Transport {

	private static final Duration TIME_TO_FINISH = Duration.ofSeconds(1);

	private final reactor.netty.Connection connection;

	private final Channel channel;

	private NettyTransport(reactor.netty.Connection connection) {
		this.connection = connection;
		this.channel = connection.channel();
	}

	static @Nullable Transport under(ServerHttpResponse response) {
		Object underlying;
		try {
			underlying = ServerHttpResponseDecorator.getNativeResponse(response);
		}
		catch (IllegalArgumentException | IllegalStateException notAServers) {
			return null;
		}
		AtomicReference<@Nullable Transport> transport = new AtomicReference<>();
		if (underlying instanceof HttpServerResponse netty) {
			netty.withConnection((connection) -> transport.set(new NettyTransport(connection)));
		}
		return transport.get();
	}

	// On the event loop, an event counts against the channel before the next is emitted.
	@Override
	public void execute(Runnable task) {
		this.channel.eventLoop().execute(task);
	}

	@Override
	public boolean isWritable() {
		return this.channel.isWritable();
	}

	@Override
	public void whenWritable(Runnable callback) {
		// Reactor Netty removes the handler when the response ends.
		this.connection.addHandlerLast("fastbus-" + Integer.toHexString(hashCode()),
				new ChannelInboundHandlerAdapter() {

					@Override
					public void channelWritabilityChanged(ChannelHandlerContext context) {
						if (context.channel().isWritable()) {
							callback.run();
						}
						context.fireChannelWritabilityChanged();
					}

				});
	}

	// Only the outbound buffer shows progress within one large event, as it does to
	// Netty's own IdleStateHandler. An HTTP/2 stream has none.
	@Override
	public long unwritten() {
		ChannelOutboundBuffer buffer = this.channel.unsafe().outboundBuffer();
		return (buffer != null) ? buffer.totalPendingWriteBytes() - buffer.currentProgress()
				: this.channel.bytesBeforeWritable();
	}

	@Override
	public void closeUnlessFinishing() {
		this.connection.onTerminate().timeout(TIME_TO_FINISH).subscribe(null, (late) -> {
			Future<?> unused = this.channel.close();
		});
	}

}
