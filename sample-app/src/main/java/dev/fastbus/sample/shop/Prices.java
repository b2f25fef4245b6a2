package dev.fastbus.sample.shop;

import java.time.Instant;

import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * A cached value. Nothing here mentions fastbus: {@code fastbus.cache.enabled} does it
 * all.
 */
@Service
class Prices {

	private final JdbcClient jdbc;

	Prices(JdbcClient jdbc) {
		this.jdbc = jdbc;
	}

	@Cacheable("price")
	public Price current() {
		return new Price(this.jdbc.sql("SELECT euros FROM sample_price").query(Integer.class).single(), Instant.now());
	}

	@Transactional
	@CacheEvict("price")
	public void raise() {
		this.jdbc.sql("UPDATE sample_price SET euros = euros + 1").update();
	}

	record Price(int euros, Instant loadedAt) {
	}

}
