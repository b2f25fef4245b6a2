package dev.fastbus.cache;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import org.springframework.util.ClassUtils;

/**
 * Stands in for Spring's cache interceptor, and repeats a {@code beforeInvocation}
 * eviction when its method has ended. Otherwise any instance could load the old value
 * while the method runs, and keep it.
 *
 * @param caching Spring's interceptor
 */
record EarlyEvictions(MethodInterceptor caching) implements MethodInterceptor {

	private static final boolean REACTOR = ClassUtils.isPresent("reactor.core.publisher.Flux",
			EarlyEvictions.class.getClassLoader());

	private static final ThreadLocal<Calls> CALLS = ThreadLocal.withInitial(Calls::new);

	static void repeatAfterMethod(Runnable eviction) {
		Calls calls = CALLS.get();
		if (calls.depth > 0) {
			calls.evictions.add(eviction);
		}
	}

	@Override
	public @Nullable Object invoke(MethodInvocation call) throws Throwable {
		Calls calls = CALLS.get();
		int outer = calls.evictions.size();
		calls.depth++;
		try {
			Object result = this.caching.invoke(call);
			if (result == null || calls.evictions.size() == outer) {
				return result;
			}
			List<Runnable> evictions = calls.takeFrom(outer);
			return runAtEnd(result, call.getMethod().getReturnType(), () -> evictions.forEach(Runnable::run));
		}
		finally {
			calls.depth--;
			if (calls.evictions.size() > outer) {
				calls.takeFrom(outer).forEach(Runnable::run);
			}
		}
	}

	private static Object runAtEnd(Object result, Class<?> type, Runnable evictions) {
		if (result instanceof CompletableFuture<?> future && type.isAssignableFrom(CompletableFuture.class)) {
			return future.whenComplete((value, failure) -> evictions.run());
		}
		Object publisher = REACTOR ? Reactor.runAtEnd(result, type, evictions) : null;
		if (publisher != null) {
			return publisher;
		}
		evictions.run();
		return result;
	}

	/** Loaded only if that library is present. */
	private static final class Reactor {

		// Not doFinally, which runs after the subscriber has gone on to read.
		static @Nullable Object runAtEnd(Object result, Class<?> type, Runnable evictions) {
			if (result instanceof Mono<?> mono && type.isAssignableFrom(Mono.class)) {
				return mono.doOnTerminate(evictions).doOnCancel(evictions);
			}
			return (result instanceof Flux<?> flux && type.isAssignableFrom(Flux.class))
					? flux.doOnTerminate(evictions).doOnCancel(evictions) : null;
		}

	}

	/** One thread's calls of cached methods. */
	private static final class Calls {

		private final List<Runnable> evictions = new ArrayList<>();

		private int depth;

		List<Runnable> takeFrom(int index) {
			List<Runnable> tail = this.evictions.subList(index, this.evictions.size());
			List<Runnable> taken = List.copyOf(tail);
			tail.clear();
			return taken;
		}

	}

}
