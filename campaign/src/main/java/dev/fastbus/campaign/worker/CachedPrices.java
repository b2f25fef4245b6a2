package dev.fastbus.campaign.worker;

import java.util.Objects;

import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * A cached table, as an application would have it.
 */
class CachedPrices {

	static final String CACHE = "prices";

	// A standby's old answer would be no fault of the cache's.
	private static final String READ = "SELECT value FROM campaign.price WHERE key = ? AND NOT pg_is_in_recovery()";

	private static final String WRITE = """
			WITH changed AS (UPDATE campaign.price SET value = ?, version = version + 1 WHERE key = ? RETURNING *)
			INSERT INTO campaign.price_history SELECT value, version FROM changed""";

	private final JdbcTemplate jdbc;

	CachedPrices(JdbcTemplate jdbc) {
		this.jdbc = jdbc;
	}

	@Cacheable(value = CACHE, key = "#p0")
	public long get(int key, Runnable afterRead) {
		return read(key, afterRead);
	}

	@Cacheable(value = CACHE, key = "#p0", sync = true)
	public long getSync(int key, Runnable afterRead) {
		return read(key, afterRead);
	}

	public long read(int key, Runnable afterRead) {
		long value = Objects.requireNonNull(this.jdbc.queryForObject(READ, Long.class, key));
		afterRead.run();
		return value;
	}

	@CacheEvict(value = CACHE, key = "#p0")
	public void set(int key, long value) {
		this.jdbc.update(WRITE, value, key);
	}

	@CachePut(value = CACHE, key = "#p0")
	public long put(int key, long value) {
		this.jdbc.update(WRITE, value, key);
		return value;
	}

}
