package dev.fastbus.campaign;

import java.time.Duration;

import dev.fastbus.campaign.history.Prices;
import dev.fastbus.testbed.TestDatabase;

/**
 * A safeguard to break in the campaign's own database or workers, so that the checker has
 * something to find. The product has no such switches.
 */
enum Sabotage {

	NONE,

	/** The log stores attempts that a fence has shut out. */
	FENCE,

	/** The log stores a batch again when it is sent again. */
	TICKETS,

	/** Subscriptions don't get their gaps. The workers see to this one. */
	GAPS,

	/** Any instance moves a partition, from wherever it is. */
	PARTITIONS,

	/** Workers trust their caches for an hour. */
	STALENESS,

	/** Workers keep a load that an eviction has overtaken. They see to this one. */
	LOADS;

	Duration maxStaleness() {
		return (this == STALENESS) ? Duration.ofHours(1) : Prices.MAX_STALENESS;
	}

	void apply(TestDatabase database) {
		if (this == FENCE) {
			rewrite(database, Internals.APPEND_SOURCE, Internals.IS_FENCED, "false");
		}
		else if (this == TICKETS) {
			rewrite(database, Internals.APPEND_SOURCE, Internals.IS_REPEAT, "false");
		}
		else if (this == PARTITIONS) {
			rewrite(database, Internals.ADVANCE_SOURCE, Internals.IS_CURRENT, "sequence IS NOT NULL");
		}
	}

	private static void rewrite(TestDatabase database, String source, String condition, String replacement) {
		String function = database.queryStrings(source).get(0);
		if (!function.contains(condition)) {
			throw new IllegalStateException("The function does not test " + condition);
		}
		database.execute(function.replace(condition, replacement));
	}

}
