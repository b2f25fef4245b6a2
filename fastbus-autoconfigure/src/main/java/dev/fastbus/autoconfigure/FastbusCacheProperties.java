package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.List;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Properties of coherent caches.
 *
 * @param enabled Whether an eviction from a local cache reaches the other instances.
 * @param maxStaleness Longest time for which an instance serves a value after its
 * eviction has committed. One that cannot be sure reads through to the method.
 * @param exclude Names of caches to leave as they are.
 */
@ConfigurationProperties(FastbusCacheProperties.PREFIX)
public record FastbusCacheProperties(@DefaultValue("false") boolean enabled, @DefaultValue("5s") Duration maxStaleness,
		@DefaultValue List<String> exclude) {

	static final String PREFIX = "fastbus.cache";

	// Staged evictions are looked for, read and confirmed a poll apart each.
	private static final int LEAST_POLLS = 4;

	public FastbusCacheProperties {
		PropertyChecks.positive("cache.max-staleness", maxStaleness);
		exclude = PropertyChecks.tidy(exclude);
	}

	void requireReachable(Duration pollInterval) {
		PropertyChecks.check(this.maxStaleness.compareTo(pollInterval.multipliedBy(LEAST_POLLS)) >= 0,
				"cache.max-staleness", this.maxStaleness,
				"It must be at least " + LEAST_POLLS + " times fastbus.poll-interval (" + pollInterval.toMillis()
						+ "ms), or the caches would often be passed by.");
	}

}
