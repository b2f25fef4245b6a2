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
			disable(database, Internals.IS_FENCED);
		}
		else if (this == TICKETS) {
			disable(database, Internals.IS_REPEAT);
		}
	}

	private static void disable(TestDatabase database, String condition) {
		String function = database.queryStrings(Internals.APPEND_SOURCE).get(0);
		if (!function.contains(condition)) {
			throw new IllegalStateException("The function that appends does not test " + condition);
		}
		database.execute(function.replace(condition, "false"));
	}

}
