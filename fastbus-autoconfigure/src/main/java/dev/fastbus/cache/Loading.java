package dev.fastbus.cache;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

import dev.fastbus.cache.SharedLoads.Load;
import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache.ValueRetrievalException;
import org.springframework.cache.Cache.ValueWrapper;

/**
 * One caller's load of a key that it has missed, shared with other callers where their
 * contracts allow.
 */
final class Loading {

	private final CacheAccess access;

	private final SharedLoads loads;

	private final Object key;

	private final long form;

	Loading(CacheAccess access, Object key) {
		this.access = access;
		this.loads = access.cache().loads();
		this.key = key;
		this.form = KeyForms.of(key);
	}

	/**
	 * Loads on this thread, or waits for another. If that fails, this one has its turn.
	 */
	@Nullable Object load(Callable<?> loader) {
		while (true) {
			CacheAccess.Start start = this.access.beginLoad();
			Load own = new Load(start.since());
			// A loader that asks for its own key would wait for itself.
			Load load = !start.isShareable() ? own : this.loads.join(this.key, own,
					(running) -> !running.thread().equals(own.thread()) && this.access.mayShare(running, this.form));
			if (load.equals(own)) {
				return run(own, start, loader);
			}
			if (load.result().handle((value, failure) -> failure == null).join()) {
				return load.result().join();
			}
		}
	}

	private @Nullable Object run(Load load, CacheAccess.Start start, Callable<?> loader) {
		try {
			ValueWrapper found = findAgain();
			Object value = (found != null) ? found.get() : call(loader);
			if (found == null) {
				this.access.keep(this.key, value, start);
			}
			this.loads.end(this.key, load, value, null);
			return value;
		}
		catch (RuntimeException | Error ex) {
			this.loads.end(this.key, load, null, ex);
			throw ex;
		}
	}

	private @Nullable Object call(Callable<?> loader) {
		try {
			return loader.call();
		}
		catch (Exception ex) {
			throw new ValueRetrievalException(this.key, loader, ex);
		}
	}

	/** Begins a load or shares one, failure included. */
	CompletableFuture<@Nullable Object> loadLater(Supplier<? extends CompletableFuture<?>> loader) {
		CacheAccess.Start start = this.access.beginLoad();
		Load own = new Load(start.since());
		Load load = !start.isShareable() ? own
				: this.loads.join(this.key, own, (running) -> this.access.mayShare(running, this.form));
		if (load.equals(own)) {
			try {
				ValueWrapper found = findAgain();
				CompletableFuture<?> value = (found != null) ? CompletableFuture.completedFuture(found.get())
						: loader.get().whenComplete((loaded, failure) -> {
							if (failure == null) {
								this.access.keep(this.key, loaded, start);
							}
						});
				var unused = value.whenComplete((loaded, failure) -> this.loads.end(this.key, own, loaded, failure));
			}
			catch (RuntimeException | Error ex) {
				this.loads.end(this.key, own, null, ex);
				throw ex;
			}
		}
		return load.result().copy();
	}

	// Another load may have ended since the miss. Most often none has, and then this
	// doesn't count as a second miss.
	private @Nullable ValueWrapper findAgain() {
		return this.access.mayHave(this.key) ? this.access.get(this.key) : null;
	}

}
