package dev.fastbus.cache;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.FastbusException;
import dev.fastbus.bus.Buses;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.function.SingletonSupplier;

/**
 * Wraps every {@link CacheManager} bean, and refuses to start an application that would
 * cache anywhere else.
 */
public final class CacheManagerWrapper implements BeanPostProcessor, PriorityOrdered {

	private final ListableBeanFactory beans;

	private final boolean enabled;

	private final Set<String> excluded;

	private final LocalCaches caches = new LocalCaches();

	private final SingletonSupplier<CacheLink> link;

	private final Set<String> wrapped = ConcurrentHashMap.newKeySet();

	/**
	 * Creates the wrapper.
	 * @param beans the application's beans
	 * @param enabled whether to do anything
	 * @param maxStaleness the bound on staleness
	 * @param excluded the names of caches to leave alone
	 */
	public CacheManagerWrapper(ListableBeanFactory beans, boolean enabled, Duration maxStaleness,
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
		if (!this.enabled || !(bean instanceof CacheManager manager)) {
			return bean;
		}
		this.wrapped.add(name);
		return ManagerAdvice.wrap(manager, this.caches, this.link::obtain, this.excluded);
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
					&& !managers.containsValue(resolver.getCacheManager())) {
				throw refused(
						"@Cacheable uses a CacheManager that is not a bean. Add @Bean to the method that makes it");
			}
		}
		this.link.obtain();
	}

	private static FastbusException refused(String why) {
		return new FastbusException("fastbus.cache.enabled is true, but " + why + ".");
	}

}
