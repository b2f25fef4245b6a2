package dev.fastbus.listener;

import java.lang.reflect.Method;
import java.util.stream.Stream;

import dev.fastbus.BatchHandler;
import dev.fastbus.BroadcastHandler;

import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;

/**
 * Recognizes methods that return before their work is done, which a durable listener
 * cannot have.
 */
public final class AsyncMethods {

	static final String REFUSAL = "must not be @Async: a durable listener's position is saved when the call "
			+ "returns, so a crash or a failure would lose the work. Remove @Async; listeners have their own threads.";

	private AsyncMethods() {
	}

	/**
	 * Checks a handler that is to be durable.
	 * @param handler the handler, which may be a proxy
	 * @throws IllegalArgumentException if one of its methods is asynchronous
	 */
	public static void requireNoneIn(BroadcastHandler handler) {
		Class<?> type = AopProxyUtils.ultimateTargetClass(handler);
		Class<?> contract = (handler instanceof BatchHandler) ? BatchHandler.class : BroadcastHandler.class;
		for (Method method : contract.getMethods()) {
			if (isAsync(handler, type, AopUtils.getMostSpecificMethod(method, type))) {
				throw new IllegalArgumentException(type.getName() + "." + method.getName() + " " + REFUSAL);
			}
		}
	}

	// Weaving leaves no advisor to find, and an application's own annotation only that.
	static boolean isAsync(Object bean, Class<?> type, Method method) {
		return AnnotatedElementUtils.hasAnnotation(method, Async.class)
				|| AnnotatedElementUtils.hasAnnotation(type, Async.class) || (bean instanceof Advised proxy
						&& Stream.of(proxy.getAdvisors()).anyMatch((advisor) -> makesAsync(advisor, type, method)));
	}

	private static boolean makesAsync(Advisor advisor, Class<?> type, Method method) {
		return advisor.getAdvice() instanceof AsyncExecutionInterceptor && advisor instanceof PointcutAdvisor selective
				&& selective.getPointcut().getClassFilter().matches(type)
				&& selective.getPointcut().getMethodMatcher().matches(method, type);
	}

}
