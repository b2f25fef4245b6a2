package dev.fastbus.cache;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.support.NoOpCache;

/**
 * Makes one cache manager give out {@link CoherentCache}s: through a proxy for the
 * application, and directly for Spring's interceptor, which asks on every call.
 */
final class ManagerAdvice extends StaticMethodMatcherPointcutAdvisor implements MethodInterceptor, CacheManager {

	private final CacheManager manager;

	private final LocalCaches caches;

	private final Supplier<CacheLink> link;

	private final Set<String> excluded;

	private final Map<String, CacheAccess> byName = new ConcurrentHashMap<>();

	ManagerAdvice(CacheManager manager, LocalCaches caches, Supplier<CacheLink> link, Set<String> excluded) {
		this.manager = manager;
		this.caches = caches;
		this.link = link;
		this.excluded = excluded;
		setAdvice(this);
	}

	/** Returns a proxy, which is of the manager's own class unless that is final. */
	CacheManager newProxy() {
		ProxyFactory factory = new ProxyFactory(this.manager);
		factory.setProxyTargetClass(!Modifier.isFinal(this.manager.getClass().getModifiers()));
		factory.addAdvisor(this);
		factory.setFrozen(true);
		factory.setOpaque(true);
		return (CacheManager) factory.getProxy(this.manager.getClass().getClassLoader());
	}

	@Override
	public boolean matches(Method method, Class<?> type) {
		return (method.getName().equals("getCache")
				&& Arrays.equals(method.getParameterTypes(), new Class<?>[] { String.class }))
				|| (method.getName().equals("resetCaches") && method.getParameterCount() == 0);
	}

	@Override
	public @Nullable Object invoke(MethodInvocation call) throws Throwable {
		if (call.getArguments().length == 1) {
			return getCache((String) Objects.requireNonNull(call.getArguments()[0]));
		}
		getCacheNames().stream().map(this::getCache).filter(Objects::nonNull).forEach(Cache::clear);
		return call.proceed();
	}

	@Override
	public Collection<String> getCacheNames() {
		return this.manager.getCacheNames();
	}

	@Override
	public @Nullable Cache getCache(String name) {
		Cache given = this.manager.getCache(name);
		CacheAccess known = this.byName.get(name);
		if (known != null && known.cache().target().equals(given)) {
			return new CoherentCache(known);
		}
		if (given == null || this.excluded.contains(name)) {
			return given;
		}
		Cache target = Storage.undecorated(given);
		// A composite manager may pass on what another has wrapped.
		if (target instanceof CoherentCache || target instanceof NoOpCache) {
			return target;
		}
		return new CoherentCache(
				(known != null && known.cache().target().equals(target)) ? known : register(name, target));
	}

	private CacheAccess register(String name, Cache target) {
		return this.byName.compute(name,
				(same, known) -> (known != null && known.cache().target().equals(target)) ? known
						: new CacheAccess(this.caches.add(target, (known != null) ? known.cache() : null),
								this.caches.times(), this.link));
	}

}
