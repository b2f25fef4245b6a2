package dev.fastbus.cache;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for Spring's cache interceptor, and repeats a {@code beforeInvocation}
 * eviction when its method has ended. Otherwise any instance could load the old value
 * while the method runs, and keep it.
 *
 * @param caching Spring's interceptor
 */
record EarlyEvictions(MethodInterceptor caching) implements MethodInterceptor {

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
			if (calls.evictions.size() > outer && result instanceof CompletableFuture<?> future
					&& call.getMethod().getReturnType().isAssignableFrom(CompletableFuture.class)) {
				List<Runnable> evictions = calls.takeFrom(outer);
				return future.whenComplete((value, failure) -> evictions.forEach(Runnable::run));
			}
			return result;
		}
		finally {
			calls.depth--;
			if (calls.evictions.size() > outer) {
				calls.takeFrom(outer).forEach(Runnable::run);
			}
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
