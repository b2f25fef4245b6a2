package dev.fastbus.retention;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares a log's clock with this process's, so that one wrong reading doesn't empty the
 * log. A difference that lasts is believed, since it may be this process that is wrong.
 */
final class ClockCheck {

	private static final Logger logger = LoggerFactory.getLogger(ClockCheck.class);

	private static final Duration TOLERANCE = Duration.ofMinutes(1);

	private static final Duration DOUBT = Duration.ofHours(1);

	private final InstantSource ownClock;

	private Duration believedLead = Duration.ZERO;

	private @Nullable Doubt doubt;

	ClockCheck(InstantSource ownClock) {
		this.ownClock = ownClock;
	}

	/**
	 * Judges a reading of the log's clock.
	 * @param logTime the reading, just taken
	 * @return how far it seems to be ahead: negative if behind, and zero if it is
	 * believed
	 */
	synchronized Duration error(Instant logTime) {
		Instant now = this.ownClock.instant();
		Duration lead = Duration.between(now, logTime);
		Doubt doubt = (this.doubt != null && agree(lead, this.doubt.lead())) ? this.doubt : null;
		if (agree(lead, Duration.ZERO) || agree(lead, this.believedLead)
				|| (doubt != null && now.isAfter(doubt.until()))) {
			this.believedLead = lead;
			this.doubt = null;
			return Duration.ZERO;
		}
		if (doubt == null) {
			this.doubt = new Doubt(lead, now.plus(DOUBT));
			logger.warn("The database's clock says {} and this instance's {}. For the next hour, retention goes by "
					+ "whichever removes less. Correct the one that is wrong.", logTime, now);
		}
		return lead.minus(this.believedLead);
	}

	private static boolean agree(Duration one, Duration other) {
		return one.minus(other).abs().compareTo(TOLERANCE) <= 0;
	}

	private record Doubt(Duration lead, Instant until) {
	}

}
