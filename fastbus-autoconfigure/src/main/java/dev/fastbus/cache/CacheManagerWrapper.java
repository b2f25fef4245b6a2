package dev.fastbus.cache;

import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import dev.fastbus.FastbusException;
import dev.fastbus.bus.Buses;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;

import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.BeanFactoryCacheOperationSourceAdvisor;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.SimpleCacheResolver;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.function.SingletonSupplier;

/**
 * Wraps every {@link CacheManager} bean, and refuses to start an application that would
 * cache anywhere else.
 */
public final class CacheManagerWrapper implements BeanPostProcessor, PriorityOrdered {

	private final ConfigurableListableBeanFactory beans;

	private final boolean enabled;

	private final Set<String> excluded;

	private final LocalCaches caches = new LocalCaches();

	private final SingletonSupplier<CacheLink> link;

	private final Set<String> wrapped = ConcurrentHashMap.newKeySet();

	private final Map<CacheManager, ManagerAdvice> behindProxy = Collections.synchronizedMap(new IdentityHashMap<>());

	/**
	 * Creates the wrapper.
	 * @param beans the application's beans
	 * @param enabled whether to do anything
	 * @param maxStaleness the bound on staleness
	 * @param excluded the names of caches to leave alone
	 */
	public CacheManagerWrapper(ConfigurableListableBeanFactory beans, boolean enabled, Duration maxStaleness,
			Set<String> excluded) {
		this.beans = beans;
		this.enabled = enabled;
		this.excluded = excluded;
		this.link = SingletonSupplier
			.of(() -> new CacheLink(this.caches, beans.getBean(Buses.class).defaultBus(), maxStaleness));
	}

	@Override
	public int getOrder() {
		return LOWEST_PRECEDENCE;
	}

	@Override
	public Object postProcessAfterInitialization(Object bean, String name) {
		if (this.enabled && bean instanceof BeanFactoryCacheOperationSourceAdvisor advisor
				&& advisor.getAdvice() instanceof MethodInterceptor caching) {
			advisor.setAdvice(new EarlyEvictions(caching));
		}
		if (!this.enabled || !(bean instanceof CacheManager manager)) {
			return bean;
		}
		this.wrapped.add(name);
		ManagerAdvice advice = new ManagerAdvice(manager, this.caches, this.link::obtain, this.excluded);
		CacheManager proxy = advice.newProxy();
		this.behindProxy.put(proxy, advice);
		return proxy;
	}

	/**
	 * Links the caches to the bus, if nothing has used one yet, and checks the set-up.
	 * @throws FastbusException if some cache would not be coherent
	 */
	public void start() {
		if (!this.enabled) {
			return;
		}
		Map<String, CacheManager> managers = this.beans.getBeansOfType(CacheManager.class);
		if (managers.isEmpty()) {
			throw refused("the application has no CacheManager bean. Add @EnableCaching, or remove the property");
		}
		managers.forEach((name, manager) -> {
			if (!this.wrapped.contains(name)) {
				throw refused("the CacheManager '" + name
						+ "' was made too early to be wrapped. Let no post-processor depend on it");
			}
			List.copyOf(manager.getCacheNames()).forEach(manager::getCache);
		});
		for (CacheAspectSupport aspect : this.beans.getBeansOfType(CacheAspectSupport.class).values()) {
			if (aspect.getCacheResolver() instanceof AbstractCacheResolver resolver
					&& !(resolver.getCacheManager() instanceof ManagerAdvice)) {
				if (!managers.containsValue(resolver.getCacheManager())) {
					throw refused(
							"@Cacheable uses a CacheManager that is not a bean. Add @Bean to the method that makes it");
				}
				bypassProxy(resolver);
			}
		}
		this.link.obtain();
	}

	// Any other resolver may rely on the manager's class.
	private void bypassProxy(AbstractCacheResolver resolver) {
		ManagerAdvice advice = this.behindProxy.get(resolver.getCacheManager());
		if (advice != null && resolver.getClass() == SimpleCacheResolver.class) {
			resolver.setCacheManager(advice);
		}
	}

	/**
	 * Has the beans that may evict count as users of the bus, which stops after those
	 * have been destroyed.
	 */
	public void prepareStop() {
		if (!this.enabled) {
			return;
		}
		Stream<String> direct = this.wrapped.stream()
			.flatMap((manager) -> Stream.of(this.beans.getDependentBeans(manager)));
		Stream<String> annotated = Stream.of(this.beans.getSingletonNames())
			.filter((name) -> isCached(this.beans.getSingleton(name)));
		String bus = this.beans.getBeanNamesForType(Bus.class, false, false)[0];
		Stream.concat(direct, annotated).toList().forEach((user) -> this.beans.registerDependentBean(bus, user));
	}

	private static boolean isCached(@Nullable Object bean) {
		return bean instanceof Advised proxy
				&& Stream.of(proxy.getAdvisors()).anyMatch((advisor) -> advisor.getAdvice() instanceof EarlyEvictions);
	}

	private static FastbusException refused(String why) {
		return new FastbusException("fastbus.cache.enabled is true, but " + why + ".");
	}

}
