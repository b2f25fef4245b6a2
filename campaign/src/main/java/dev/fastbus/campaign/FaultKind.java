package dev.fastbus.campaign;

/**
 * The faults, each with its weight among those of the same target.
 */
enum FaultKind {

	CUT("Links cut", 7), REFUSE("Connections refused", 4), DELAY("Links delayed", 6), SILENCE("Links silent", 6),
	LONG_SILENCE("Links silent past every timeout", 2), LOST_REQUEST("Statements lost", 5),
	LOST_REPLY("Replies lost after the commit", 8), LATE_STATEMENT("Statements arriving late", 7),
	TORN_REQUEST("Requests cut at some byte", 4), STUCK_REQUEST("Requests silent from some byte", 3),
	DRIVER_ERROR("`Error`s in the driver", 4), THREAD_ERROR("`Error`s from a logger or meter", 3),
	FREEZE("Worker frozen with `SIGSTOP`", 2), KILL("Worker killed with `kill -9`", 3),
	REDEPLOY("Worker shut down under load", 2),

	CRASH("Server killed with `kill -9`", 1), RESTART("Server restarted", 1),
	BACKEND_CRASH("Transaction ids given out again after a crash", 1), STANDBY_READS("Link led to a paused standby", 1),
	SYNCHRONOUS_FAILOVER("Synchronous standby promoted", 1), LAGGING_FAILOVER("Lagging standby promoted", 1),
	LEADER_FROZEN("Leader frozen with `SIGSTOP`", 1), LEADER_CUT_OFF("Leader cut off from its cluster", 1);

	private final String description;

	private final int weight;

	FaultKind(String description, int weight) {
		this.description = description;
		this.weight = weight;
	}

	String description() {
		return this.description;
	}

	int weight() {
		return this.weight;
	}

	boolean hitsDatabase() {
		return compareTo(CRASH) >= 0;
	}

}
