package dev.fastbus.cache;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

import reactor.core.publisher.Mono;

import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * A service as an application would write it, which counts its loads and lets a test hold
 * one up after it has read.
 */
public class Prices {

	private final JdbcTemplate jdbc;

	private final AtomicInteger loads = new AtomicInteger();

	private final AtomicReference<Runnable> afterNextRead = new AtomicReference<>();

	Prices(JdbcTemplate jdbc) {
		this.jdbc = jdbc;
	}

	@Cacheable("prices")
	public String get(int id) {
		return read(id);
	}

	@Cacheable(value = "prices", sync = true)
	public String getSync(int id) {
		return read(id);
	}

	@Cacheable("prices")
	public CompletableFuture<String> getLater(int id) {
		return CompletableFuture.supplyAsync(() -> read(id));
	}

	@Cacheable(value = "prices", sync = true)
	public CompletableFuture<String> getLaterSync(int id) {
		return CompletableFuture.supplyAsync(() -> read(id));
	}

	@CacheEvict(value = "prices", key = "#p0")
	public void set(int id, String price) {
		write(id, price);
	}

	@CachePut(value = "prices", key = "#p0")
	public String put(int id, String price) {
		write(id, price);
		return read(id);
	}

	@CacheEvict(value = "prices", allEntries = true)
	public void setAll(String price) {
		this.jdbc.update("UPDATE price SET price = ?", price);
	}

	@CacheEvict(value = "prices", key = "#p0", beforeInvocation = true)
	public void setAndFail(int id, String price) {
		write(id, price);
		throw new IllegalStateException("after the write");
	}

	@CacheEvict(value = "prices", key = "#p0", beforeInvocation = true)
	public void evictAndThen(int id, Runnable work) {
		work.run();
	}

	@CacheEvict(value = "prices", key = "#p0", beforeInvocation = true)
	public Mono<Void> evictAndLater(int id, Runnable work) {
		return Mono.fromRunnable(work);
	}

	public void write(int id, String price) {
		this.jdbc.update("UPDATE price SET price = ? WHERE id = ?", price, id);
	}

	public int loads() {
		return this.loads.get();
	}

	public void afterNextRead(Runnable action) {
		this.afterNextRead.set(action);
	}

	private String read(int id) {
		this.loads.incrementAndGet();
		String price = this.jdbc.queryForObject("SELECT price FROM price WHERE id = ?", String.class, id);
		Optional.ofNullable(this.afterNextRead.getAndSet(null)).ifPresent(Runnable::run);
		return price;
	}

}
