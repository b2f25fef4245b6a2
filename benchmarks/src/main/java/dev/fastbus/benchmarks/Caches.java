package dev.fastbus.benchmarks;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.fastbus.testbed.TestDatabase;

import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.support.GenericApplicationContext;

/**
 * What coherent caches cost.
 */
final class Caches {

	private Caches() {
	}

	static void compare(Rig rig) throws Exception {
		new Comparison(rig, "Median ms to another instance, " + Latency.PER_SECOND + " a second")
			.add("An eviction", new Latency().thoroughlyWarmed().between(Caches::evictions))
			.add("A `sync` message", new Latency().thoroughlyWarmed().between(Caches::messages))
			.run();
		new Comparison(rig, "Nanoseconds for a hit through `@Cacheable` (JMH)")
			.add("With fastbus", () -> CacheHitBenchmark.nanos(true))
			.add("Without", () -> CacheHitBenchmark.nanos(false))
			.run();
	}

	// The other instance caches the payload, and gives it up when the eviction arrives.
	private static Latency.Route evictions(TestDatabase database, Consumer<byte[]> arrived) {
		Instance sender = cached(database, Caffeine.newBuilder());
		Instance receiver = cached(database, Caffeine.newBuilder()
			.executor(Runnable::run)
			.removalListener((key, payload, cause) -> arrived.accept((byte[]) Objects.requireNonNull(payload))));
		Cache here = cacheOf(sender);
		Cache there = cacheOf(receiver);
		AtomicLong keys = new AtomicLong();
		return new Latency.Route(sender, receiver, (channel, payload) -> {
			long key = keys.incrementAndGet();
			there.get(key, () -> payload);
			here.evict(key);
		});
	}

	private static Latency.Route messages(TestDatabase database, Consumer<byte[]> arrived) {
		Instance sender = new Instance(database, "fastbus.mode=sync");
		Instance receiver = new Instance(database);
		receiver.subscribe((message) -> arrived.accept(message.bytes()));
		return new Latency.Route(sender, receiver, sender.broadcaster()::broadcast);
	}

	private static Instance cached(TestDatabase database, Caffeine<Object, Object> caffeine) {
		CaffeineCacheManager manager = new CaffeineCacheManager();
		manager.setCaffeine(caffeine);
		ApplicationContextInitializer<GenericApplicationContext> withManager = (context) -> context
			.registerBean(CacheManager.class, () -> manager);
		return new Instance(database, Instance.application().initializers(withManager), "fastbus.cache.enabled=true");
	}

	private static Cache cacheOf(Instance instance) {
		return Objects.requireNonNull(instance.bean(CacheManager.class).getCache("prices"));
	}

}
