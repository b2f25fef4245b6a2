package dev.fastbus.cache;

import dev.fastbus.Cluster;
import dev.fastbus.Position;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Instances;
import dev.fastbus.testbed.TestDatabase;

import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * One instance of an application that caches {@link Prices}. Price 1 and 2 begin as
 * {@code old}, and 3 as {@code null}.
 */
record Shop(TestInstance instance) {

	static void createTable(TestDatabase database) {
		database.execute("CREATE TABLE IF NOT EXISTS price (id int PRIMARY KEY, price text); "
				+ "INSERT INTO price VALUES (1, 'old'), (2, 'old'), (3, NULL) ON CONFLICT DO NOTHING");
	}

	static TestInstance.Builder configure(TestInstance.Builder builder) {
		return builder.withClasses(Caching.class)
			.withAutoConfiguration(CacheAutoConfiguration.class)
			.with("fastbus.cache.enabled=true", "spring.aop.proxy-target-class=true");
	}

	static Shop start(Instances instances, String... properties) {
		createTable(instances.database());
		return new Shop(instances.start((builder) -> configure(builder).with(properties)));
	}

	Prices prices() {
		return this.instance.bean(Prices.class);
	}

	Cache cache() {
		return this.instance.bean(CacheManager.class).getCache("prices");
	}

	TransactionTemplate transactions() {
		return this.instance.bean(TransactionTemplate.class);
	}

	void inTransaction(Runnable work) {
		transactions().executeWithoutResult((status) -> work.run());
	}

	/** Waits until these shops have applied what this one has sent. */
	void reach(Shop... shops) {
		Position mark = this.instance.bean(Cluster.class).mark(TestInstance.TIMEOUT);
		for (Shop shop : shops) {
			assertThat(shop.instance.bean(Cluster.class).awaitHandledHere(mark, TestInstance.TIMEOUT)).isTrue();
		}
	}

	@Configuration(proxyBeanMethods = false)
	@EnableCaching
	static class Caching {

		@Bean
		Prices prices(JdbcTemplate jdbc) {
			return new Prices(jdbc);
		}

	}

}
