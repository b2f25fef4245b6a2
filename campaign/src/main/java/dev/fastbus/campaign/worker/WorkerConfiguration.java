package dev.fastbus.campaign.worker;

import java.nio.file.Path;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.campaign.history.LifeFiles;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * An ordinary application on the starter.
 */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
final class WorkerConfiguration {

	@Bean
	LifeFiles files(Environment environment) {
		return new LifeFiles(Path.of(environment.getRequiredProperty("campaign.directory")),
				environment.getRequiredProperty("campaign.life", Integer.class));
	}

	@Bean
	InjectedErrors errors() {
		return new InjectedErrors();
	}

	// Boot would close a registry, and the last counts are read after the shutdown.
	@Bean(destroyMethod = "")
	MeterRegistry registry(InjectedErrors errors) {
		return errors.newRegistry();
	}

	@Bean
	Meters meters(MeterRegistry registry) {
		return new Meters(registry);
	}

	@Bean
	Listeners.Everything everything(LifeFiles files) {
		return new Listeners.Everything(files);
	}

	@Bean
	Listeners.Durable durable(JdbcTemplate jdbc) {
		return new Listeners.Durable(jdbc);
	}

	@Bean
	@ConditionalOnClass(name = "dev.fastbus.DurableOptions")
	Listeners.Partitioned partitioned(JdbcTemplate jdbc) {
		return new Listeners.Partitioned(jdbc);
	}

	@Bean
	@ConditionalOnProperty(name = "campaign.sabotage", havingValue = "GAPS")
	static BeanPostProcessor gapSuppressor() {
		return new BeanPostProcessor() {

			@Override
			public Object postProcessAfterInitialization(Object bean, String name) {
				if (bean instanceof Receiver receiver) {
					return (Receiver) (pattern, start, handler) -> receiver.subscribe(pattern, start,
							new WithoutGaps(handler));
				}
				return bean;
			}

		};
	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(name = "dev.fastbus.Cluster")
	@EnableCaching
	static final class Caching {

		@Bean
		CacheManager cacheManager() {
			return new ConcurrentMapCacheManager();
		}

		@Bean
		CachedPrices prices(JdbcTemplate jdbc, Environment environment) {
			return new CachedPrices(jdbc,
					environment.getRequiredProperty("spring.datasource.url").startsWith("jdbc:mariadb:"));
		}

		@Bean
		CacheLoad cacheLoad(CachedPrices prices, TransactionTemplate transactions, LifeFiles files, CacheManager caches,
				MeterRegistry registry, Environment environment) {
			boolean staged = !"jetstream".equals(environment.getProperty("fastbus.store"));
			boolean sabotaged = "LOADS".equals(environment.getProperty("campaign.sabotage"));
			return new CacheLoad(prices, transactions, files,
					environment.getRequiredProperty("campaign.seed", Long.class),
					sabotaged ? caches.getCache(CachedPrices.CACHE) : null,
					() -> !staged && registry.get("fastbus.cluster.members").gauge().value() == 0);
		}

	}

	private record WithoutGaps(BroadcastHandler handler) implements BroadcastHandler {

		@Override
		public void onMessage(ReceivedMessage message) {
			this.handler.onMessage(message);
		}

		@Override
		public void onGap(Gap gap) {
		}

	}

}
