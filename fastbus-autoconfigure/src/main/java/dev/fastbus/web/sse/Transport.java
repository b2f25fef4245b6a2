package dev.fastbus.web.sse;

import java.util.concurrent.Executor;

import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.ClassUtils;

/**
 * The socket under a reactive response, and a thread that runs its tasks in order. The
 * defaults suit a server that shows no socket, and has a write timeout of its own.
 */
interface Transport extends Executor {

	boolean NETTY_PRESENT = ClassUtils.isPresent("reactor.netty.http.server.HttpServerResponse",
			Transport.class.getClassLoader());

	static Transport of(ServerHttpResponse response) {
		Transport netty = NETTY_PRESENT ? NettyTransport.under(response) : null;
		if (netty != null) {
			return netty;
		}
		Scheduler.Worker worker = Schedulers.parallel().createWorker();
		return worker::schedule;
	}

	default boolean isWritable() {
		return true;
	}

	default void whenWritable(Runnable callback) {
	}

	/**
	 * Returns the bytes that wait for the socket. Call it from a task.
	 */
	default long unwritten() {
		return 0;
	}

	/**
	 * Cuts off a client that doesn't take the end of its response in good time.
	 */
	default void closeUnlessFinishing() {
	}

}
