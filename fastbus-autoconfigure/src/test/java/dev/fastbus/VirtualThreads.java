package dev.fastbus;

import java.lang.reflect.Method;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicReference;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

import org.springframework.core.task.VirtualThreadTaskExecutor;

/**
 * With {@code -Dfastbus.test.virtual-threads=true}, runs every test method on a virtual
 * thread. Before JDK 21 that fails rather than passes on the wrong kind of thread.
 */
public final class VirtualThreads implements InvocationInterceptor {

	public static final boolean ENABLED = Boolean.getBoolean("fastbus.test.virtual-threads");

	/** Returns a factory of the kind of thread that callers run on in this run. */
	public static ThreadFactory callers() {
		return ENABLED ? new VirtualThreadTaskExecutor("caller-").getVirtualThreadFactory() : Thread::new;
	}

	@Override
	public void interceptTestMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> method,
			ExtensionContext context) throws Throwable {
		run(invocation);
	}

	@Override
	public void interceptTestTemplateMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> method,
			ExtensionContext context) throws Throwable {
		run(invocation);
	}

	private static void run(Invocation<Void> invocation) throws Throwable {
		if (!ENABLED) {
			invocation.proceed();
			return;
		}
		AtomicReference<Throwable> failure = new AtomicReference<>();
		Thread thread = callers().newThread(() -> {
			try {
				invocation.proceed();
			}
			catch (Throwable ex) {
				failure.set(ex);
			}
		});
		thread.start();
		try {
			thread.join();
		}
		finally {
			// JUnit interrupts this thread when a test times out.
			thread.interrupt();
		}
		if (failure.get() != null) {
			throw failure.get();
		}
	}

}
