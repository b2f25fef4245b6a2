package dev.fastbus.campaign;

import java.time.Duration;

import dev.fastbus.campaign.history.Prices;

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

}
