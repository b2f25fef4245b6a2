package dev.fastbus.autoconfigure;

import java.util.Set;

import dev.fastbus.cache.CacheManagerWrapper;
import dev.fastbus.cache.CoherentCacheMeters;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.cache.metrics.CacheMeterBinderProvider;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/**
 * Auto-configuration for coherent caches. {@code fastbus.cache.enabled} is bound, not
 * made a condition, so that any spelling works and AOT doesn't freeze it.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusCacheProperties.class)
public final class FastbusCacheAutoConfiguration {

	// Before the instance joins, so that its first renewal has its will.
	private static final int PHASE = 200;

	@Bean
	static CacheManagerWrapper fastbusCacheManagerWrapper(ListableBeanFactory beans, Environment environment) {
		FastbusCacheProperties properties = Binder.get(environment)
			.bindOrCreate(FastbusCacheProperties.PREFIX, FastbusCacheProperties.class);
		return new CacheManagerWrapper(beans, properties.enabled(), properties.maxStaleness(),
				Set.copyOf(properties.exclude()));
	}

	@Bean
	PhasedLifecycle fastbusCacheLifecycle(CacheManagerWrapper wrapper, FastbusCacheProperties cache,
			FastbusProperties bus) {
		if (cache.enabled()) {
			cache.requireReachable(bus.pollInterval());
		}
		return new PhasedLifecycle(PHASE, wrapper::start, () -> {
		});
	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(CacheMeterBinderProvider.class)
	static final class MetersConfiguration {

		@Bean
		CoherentCacheMeters fastbusCacheMeterBinderProvider(ObjectProvider<CacheMeterBinderProvider<?>> providers) {
			return new CoherentCacheMeters(providers);
		}

	}

}
