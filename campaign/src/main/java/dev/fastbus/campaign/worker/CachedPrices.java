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

	private static final String MARIADB_READ = "SELECT value FROM price WHERE `key` = ? AND NOT @@read_only";

	// A trigger keeps the history.
	private static final String MARIADB_WRITE = "UPDATE price SET value = ?, version = version + 1 WHERE `key` = ?";

	private final JdbcTemplate jdbc;

	private final String read;

	private final String write;

	CachedPrices(JdbcTemplate jdbc, boolean mariaDb) {
		this.read = mariaDb ? MARIADB_READ : READ;
		this.write = mariaDb ? MARIADB_WRITE : WRITE;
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
		long value = Objects.requireNonNull(this.jdbc.queryForObject(this.read, Long.class, key));
		afterRead.run();
		return value;
	}

	@CacheEvict(value = CACHE, key = "#p0")
	public void set(int key, long value) {
		this.jdbc.update(this.write, value, key);
	}

	@CachePut(value = CACHE, key = "#p0")
	public long put(int key, long value) {
		this.jdbc.update(this.write, value, key);
		return value;
	}

}
