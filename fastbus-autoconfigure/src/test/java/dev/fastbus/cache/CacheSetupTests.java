package dev.fastbus.cache;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusCacheAutoConfiguration;
import dev.fastbus.bus.Buses;
import dev.fastbus.test.TestBus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.Test;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.cache.actuate.endpoint.CachesEndpoint;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.cache.autoconfigure.metrics.CacheMetricsAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CachingConfigurer;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.caffeine.CaffeineCache;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.cache.support.CompositeCacheManager;
import org.springframework.cache.transaction.TransactionAwareCacheManagerProxy;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

import static org.assertj.core.api.Assertions.assertThat;

class CacheSetupTests {

	private final ApplicationContextRunner runner = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class, FastbusCacheAutoConfiguration.class,
				CacheAutoConfiguration.class))
		.withPropertyValues("fastbus.store=memory", "fastbus.cache.enabled=true");

	private final ApplicationContextRunner caching = this.runner.withUserConfiguration(Caching.class);

	@Test
	void nothingIsWrappedOrReadUntilItIsTurnedOn() {
		this.caching.withPropertyValues("fastbus.cache.enabled=false").run((context) -> {
			assertThat(context.getBean(CacheManager.class).getCache("a")).isInstanceOf(CaffeineCache.class);
			assertThat(context.getBean(Buses.class).defaultBus().subscriptions().status().subscriptions()).isEmpty();
		});
	}

	@Test
	void managerKeepsItsClassAndExcludedCachesAreLeftAlone() {
		this.caching.withPropertyValues("fastbus.cache.enabled=Yes", "fastbus.cache.exclude=b, c").run((context) -> {
			CaffeineCacheManager manager = context.getBean(CaffeineCacheManager.class);
			assertThat(manager.getCache("a")).isInstanceOf(CoherentCache.class).isEqualTo(manager.getCache("a"));
			assertThat(manager.getCache("c")).isInstanceOf(CaffeineCache.class);
		});
	}

	@Test
	void bootsMetersAndEndpointStillSeeTheCache() {
		this.caching.withConfiguration(AutoConfigurations.of(CacheMetricsAutoConfiguration.class))
			.withBean(SimpleMeterRegistry.class)
			.withPropertyValues("spring.cache.cache-names=a", "spring.cache.caffeine.spec=recordStats")
			.run((context) -> {
				Cache cache = context.getBean(CacheManager.class).getCache("a");
				IntStream.range(0, 3).forEach((i) -> cache.get("k", () -> "v"));
				MeterRegistry registry = context.getBean(MeterRegistry.class);
				assertThat(registry.get("cache.gets").tag("result", "hit").functionCounter().count()).isEqualTo(2);
				assertThat(registry.get("cache.gets").tag("result", "miss").functionCounter().count()).isEqualTo(1);

				CachesEndpoint endpoint = new CachesEndpoint(context.getBeansOfType(CacheManager.class));
				assertThat(endpoint.cache("a", null).getTarget()).contains("caffeine");
				endpoint.clearCaches();
				assertThat(registry.get("fastbus.cache.clears").tag("cause", "local").counter().count()).isEqualTo(1);
			});
	}

	@Test
	void gapClearsTheCaches() {
		this.caching.run((context) -> {
			Cache cache = context.getBean(CacheManager.class).getCache("a");
			cache.put("k", "v");
			assertThat(cache.get("k")).isNotNull();

			context.getBean(TestBus.class).provokeExpired(1);

			assertThat(cache.get("k")).isNull();
		});
	}

	@Test
	void valueDerivedFromACacheThatHasYetToBeClearedIsNotKept() {
		this.caching.run((context) -> {
			CaffeineCacheManager manager = context.getBean(CaffeineCacheManager.class);
			// Whichever is cleared first loads again from the other at that moment.
			Map.of("a", "b", "b", "a")
				.forEach((name, other) -> manager.registerCustomCache(name, Caffeine.newBuilder()
					.executor(Runnable::run)
					.removalListener((key, value, cause) -> Optional.ofNullable(manager.getCache(other).get("old"))
						.filter((found) -> key.equals("old"))
						.ifPresent((found) -> manager.getCache(name).get("derived", found::get)))
					.build()));
			List.of("a", "b").forEach((name) -> manager.getCache(name).get("old", () -> "old"));

			context.getBean(TestBus.class).provokeExpired(1);

			assertThat(Stream.of("a", "b").map((name) -> manager.getCache(name).get("derived"))).containsOnlyNulls();
		});
	}

	@Test
	void managersOfManagersWrapEachCacheOnce() {
		this.runner.withUserConfiguration(Nested.class).run((context) -> {
			Cache outer = context.getBean("outer", CacheManager.class).getCache("a");
			assertThat(outer).isEqualTo(context.getBean("inner", CacheManager.class).getCache("a"));
			assertThat(((CoherentCache) outer).target()).isInstanceOf(ConcurrentMapCache.class);
		});
	}

	@Test
	void cacheThatItsManagerHasReplacedServesNothing() {
		this.caching.run((context) -> {
			CaffeineCacheManager manager = context.getBean(CaffeineCacheManager.class);
			Cache old = manager.getCache("a");
			old.put("k", "v");

			manager.setCacheSpecification("maximumSize=5");
			manager.getCache("a").evict("k");

			assertThat(old.get("k")).isNull();
		});
	}

	@Test
	void worksWithoutCaffeineAndBootsCacheSupport() {
		new ApplicationContextRunner()
			.withConfiguration(
					AutoConfigurations.of(FastbusAutoConfiguration.class, FastbusCacheAutoConfiguration.class))
			.withClassLoader(new FilteredClassLoader("com.github.benmanes", "org.springframework.boot.cache"))
			.withPropertyValues("fastbus.store=memory", "fastbus.cache.enabled=true")
			.withBean(CacheManager.class, ConcurrentMapCacheManager::new)
			.run((context) -> {
				assertThat(context.getBean(CacheManager.class).getCache("a")).isInstanceOf(CoherentCache.class);
				assertThat(context).doesNotHaveBean("fastbusCacheMeterBinderProvider");
			});
	}

	@Test
	void setUpsThatWouldNotBeCoherentAreRefused() {
		assertRefused(this.runner, "has no CacheManager bean");
		assertRefused(this.caching.withUserConfiguration(Configurer.class), "is not a bean");
		assertRefused(this.caching.withPropertyValues("fastbus.cache.max-staleness=900ms"),
				"4 times fastbus.poll-interval");
		assertRefused(this.caching.withPropertyValues("fastbus.cache.enabled=ture"), "fastbus.cache.enabled");
		ApplicationContextRunner loading = this.caching.withPropertyValues("spring.cache.cache-names=a")
			.withBean(CacheManager.class, () -> {
				CaffeineCacheManager manager = new CaffeineCacheManager("a");
				manager.setCacheLoader((key) -> key);
				return manager;
			});
		assertRefused(loading, "'a' cannot be kept coherent: it has a CacheLoader");
		loading.withPropertyValues("fastbus.cache.exclude=a").run((context) -> assertThat(context).hasNotFailed());
	}

	@Test
	void indexStaysWithinTheCachesOwnBound() {
		CaffeineCache target = new CaffeineCache("a",
				Caffeine.newBuilder().maximumSize(300).executor(Runnable::run).build());
		LocalCache cache = new LocalCache(target, new EvictionTimes());

		for (int key = 0; key < 20_000; key++) {
			Changes changes = new Changes();
			changes.keep(key, new Changes.Value("v", KeyForms.of(key), 0), 1);
			cache.apply(changes);
		}

		assertThat(cache.indexSize()).isBetween(300, 600);
		List.copyOf(target.getNativeCache().asMap().keySet()).forEach((key) -> cache.evict(KeyForms.of(key)));
		assertThat(target.getNativeCache().asMap()).isEmpty();
	}

	private static void assertRefused(ApplicationContextRunner runner, String reason) {
		runner.run((context) -> assertThat(context).getFailure().hasStackTraceContaining(reason));
	}

	@Configuration(proxyBeanMethods = false)
	@EnableCaching
	static class Caching {

	}

	@Configuration(proxyBeanMethods = false)
	static class Configurer implements CachingConfigurer {

		@Override
		public CacheManager cacheManager() {
			return new ConcurrentMapCacheManager();
		}

	}

	@Configuration(proxyBeanMethods = false)
	static class Nested {

		@Bean
		ConcurrentMapCacheManager inner() {
			return new ConcurrentMapCacheManager();
		}

		@Bean
		CacheManager outer(ConcurrentMapCacheManager inner) {
			return new TransactionAwareCacheManagerProxy(new CompositeCacheManager(inner));
		}

	}

}
