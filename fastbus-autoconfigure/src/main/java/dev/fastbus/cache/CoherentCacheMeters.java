package dev.fastbus.cache;

import java.util.Objects;

import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.cache.metrics.CacheMeterBinderProvider;
import org.springframework.boot.util.LambdaSafe;

/**
 * Has Spring Boot, which picks a cache's meters by its class, look behind a
 * {@link CoherentCache}.
 */
public final class CoherentCacheMeters implements CacheMeterBinderProvider<CoherentCache> {

	private final ObjectProvider<CacheMeterBinderProvider<?>> providers;

	public CoherentCacheMeters(ObjectProvider<CacheMeterBinderProvider<?>> providers) {
		this.providers = providers;
	}

	@Override
	@SuppressWarnings("unchecked")
	public @Nullable MeterBinder getMeterBinder(CoherentCache cache, Iterable<Tag> tags) {
		return LambdaSafe
			.callbacks(CacheMeterBinderProvider.class, this.providers.orderedStream().toList(), cache.target())
			.invokeAnd((provider) -> provider.getMeterBinder(cache.target(), tags))
			.filter(Objects::nonNull)
			.findFirst()
			.orElse(null);
	}

}
