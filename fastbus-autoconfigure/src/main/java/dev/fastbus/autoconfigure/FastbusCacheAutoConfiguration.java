package dev.fastbus.autoconfigure;

import java.util.Set;

import dev.fastbus.cache.CacheManagerWrapper;
import dev.fastbus.cache.CoherentCacheMeters;
import dev.fastbus.cache.PersistenceContexts;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.cache.metrics.CacheMeterBinderProvider;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.orm.jpa.EntityManagerHolder;

/**
 * Auto-configuration for coherent caches. {@code fastbus.cache.enabled} is bound, not
 * made a condition, so that any spelling works and AOT doesn't freeze it.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusCacheProperties.class)
public final class FastbusCacheAutoConfiguration {

	@Bean
	static CacheManagerWrapper fastbusCacheManagerWrapper(ConfigurableListableBeanFactory beans,
			Environment environment) {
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
		return new PhasedLifecycle(Phases.SUBSCRIBING, wrapper::start, wrapper::prepareStop);
	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(CacheMeterBinderProvider.class)
	static final class MetersConfiguration {

		@Bean
		CoherentCacheMeters fastbusCacheMeterBinderProvider(ObjectProvider<CacheMeterBinderProvider<?>> providers) {
			return new CoherentCacheMeters(providers);
		}

	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(EntityManagerHolder.class)
	@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
	static final class OpenInViewConfiguration {

		@Bean
		FilterRegistrationBean<PersistenceContexts.RequestFilter> fastbusCacheRequestFilter(
				FastbusCacheProperties cache) {
			FilterRegistrationBean<PersistenceContexts.RequestFilter> filter = new FilterRegistrationBean<>(
					new PersistenceContexts.RequestFilter());
			filter.setEnabled(cache.enabled());
			filter.setOrder(Ordered.HIGHEST_PRECEDENCE);
			return filter;
		}

	}

}
