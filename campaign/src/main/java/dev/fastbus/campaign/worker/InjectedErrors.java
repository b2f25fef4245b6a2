package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.spi.FilterReply;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.cumulative.CumulativeCounter;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;

/**
 * Throws an {@link OutOfMemoryError} on one of fastbus's threads, from code that it calls
 * anyway. Of the worker's own threads only the replaying one is hit, and its records
 * never.
 */
public final class InjectedErrors {

	// At its finest level it logs each protocol message that it sends or receives.
	private static final Logger driver = Logger.getLogger("org.postgresql.core.v3.QueryExecutorImpl");

	private final AtomicInteger callsLeft = new AtomicInteger();

	private volatile @Nullable Site armed;

	InjectedErrors() {
		driver.setFilter((record) -> {
			passDriver();
			return false;
		});
		((LoggerContext) LoggerFactory.getILoggerFactory()).addTurboFilter(new TurboFilter() {

			@Override
			public FilterReply decide(Marker marker, ch.qos.logback.classic.Logger logger, Level level, String format,
					Object[] arguments, Throwable failure) {
				if (logger.getName().startsWith("dev.fastbus.")) {
					pass(Site.LOGGER);
				}
				else if (logger.getName().startsWith("org.mariadb.jdbc.client.socket.")) {
					// It asks before each packet whether to log it.
					passDriver();
				}
				return FilterReply.NEUTRAL;
			}

		});
	}

	/**
	 * Returns a registry whose counters fail before they count, as one does that cannot
	 * allocate a cell for its sum.
	 */
	MeterRegistry newRegistry() {
		return new SimpleMeterRegistry() {

			@Override
			protected Counter newCounter(Meter.Id id) {
				return new CumulativeCounter(id) {

					@Override
					public void increment(double amount) {
						pass(Site.METER);
						super.increment(amount);
					}

				};
			}

		};
	}

	/**
	 * Makes one of the next calls to a site throw.
	 * @return whether that call came in time
	 */
	boolean inject(Site site, int call) {
		this.callsLeft.set(call);
		this.armed = site;
		driver.setLevel((site == Site.DRIVER || site == Site.REPLAY) ? java.util.logging.Level.FINEST : null);
		Worker.await(() -> this.callsLeft.get() <= 0, Duration.ofMillis(600));
		this.armed = null;
		driver.setLevel(null);
		return this.callsLeft.get() <= 0;
	}

	static boolean caused(Throwable failure) {
		return failure instanceof Injected || (failure.getCause() != null && caused(failure.getCause()));
	}

	static boolean isOnFastbusThread() {
		return Thread.currentThread().getName().startsWith("fastbus-");
	}

	private void passDriver() {
		pass(Thread.currentThread().getName().equals(Replayer.THREAD) ? Site.REPLAY : Site.DRIVER);
	}

	private void pass(Site site) {
		if (site == this.armed && (site == Site.REPLAY || isOnFastbusThread()) && !isInThePool()
				&& this.callsLeft.decrementAndGet() == 0) {
			Injected error = new Injected();
			System.err.println("Injecting into " + Thread.currentThread().getName() + " at the " + site);
			throw error;
		}
	}

	// The pool would hand a connection that is one answer behind to the worker's own
	// transactions.
	private static boolean isInThePool() {
		return StackWalker.getInstance()
			.walk((frames) -> frames.anyMatch((frame) -> frame.getClassName().startsWith("com.zaxxer.")));
	}

	/**
	 * Where an error comes from.
	 */
	public enum Site {

		/** Within a request, between it and its answer, or within the answer. */
		DRIVER,

		/** The same, during a call to the history on the caller's thread. */
		REPLAY,

		LOGGER, METER

	}

	private static final class Injected extends OutOfMemoryError {

		private static final long serialVersionUID = 1L;

		Injected() {
			super("Injected by the campaign");
		}

	}

}
