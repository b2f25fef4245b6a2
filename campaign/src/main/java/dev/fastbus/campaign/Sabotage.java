package dev.fastbus.campaign;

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
	GAPS;

	void apply(TestDatabase database) {
		if (this == FENCE) {
			disable(database, "p_generation < number");
		}
		else if (this == TICKETS) {
			disable(database, "p_first_ticket <= last_ticket");
		}
	}

	private static void disable(TestDatabase database, String condition) {
		String function = database.queryStrings("SELECT pg_get_functiondef('fastbus_log.append'::regproc)").get(0);
		if (!function.contains(condition)) {
			throw new IllegalStateException("fastbus_log.append no longer tests " + condition);
		}
		database.execute(function.replace(condition, "false"));
	}

}
