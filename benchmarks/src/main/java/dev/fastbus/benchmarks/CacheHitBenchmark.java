package dev.fastbus.benchmarks;

import java.util.concurrent.TimeUnit;

import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusCacheAutoConfiguration;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

import org.springframework.boot.Banner;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/**
 * What a hit through {@code @Cacheable} on Caffeine costs, with and without fastbus.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 2, time = 1)
@Fork(1)
@SuppressWarnings("NullAway.Init")
public class CacheHitBenchmark {

	private static final int KEYS = 1024;

	@Param({ "true", "false" })
	public boolean fastbus;

	private ConfigurableApplicationContext context;

	private Prices prices;

	private int reads;

	// A fork for each sample, so that the two take turns as the machine's speed drifts.
	static double nanos(boolean fastbus) throws RunnerException {
		return new Runner(new OptionsBuilder().include(CacheHitBenchmark.class.getName())
			.param("fastbus", Boolean.toString(fastbus))
			.shouldFailOnError(true)
			.verbosity(VerboseMode.SILENT)
			.build()).runSingle().getPrimaryResult().getScore();
	}

	@Setup
	public void start() {
		this.context = new SpringApplicationBuilder(Application.class, FastbusAutoConfiguration.class,
				FastbusCacheAutoConfiguration.class)
			.bannerMode(Banner.Mode.OFF)
			.properties("fastbus.enabled=" + this.fastbus, "fastbus.store=memory", "fastbus.cache.enabled=true")
			.run();
		this.prices = this.context.getBean(Prices.class);
	}

	@Benchmark
	public String hit() {
		return this.prices.of(this.reads++ & (KEYS - 1));
	}

	@TearDown
	public void stop() {
		Run.expect(KEYS, this.prices.loads());
		this.context.close();
	}

	@EnableCaching
	static final class Application {

		@Bean
		CacheManager cacheManager() {
			CaffeineCacheManager manager = new CaffeineCacheManager();
			manager.setCacheSpecification("maximumSize=10000");
			return manager;
		}

		@Bean
		Prices prices() {
			return new Prices();
		}

	}

	static class Prices {

		private int loads;

		@Cacheable("prices")
		public String of(int id) {
			this.loads++;
			return "price " + id;
		}

		public int loads() {
			return this.loads;
		}

	}

}
