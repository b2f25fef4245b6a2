package dev.fastbus.campaign;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/**
 * The stores that a campaign can run on.
 */
enum StoreKind {

	JETSTREAM, MARIADB, POSTGRES;

	/** Returns the faults that can befall it. */
	Set<FaultKind> faults() {
		return Collections.unmodifiableSet(switch (this) {
			case MARIADB -> {
				Set<FaultKind> faults = EnumSet.range(FaultKind.CUT, FaultKind.LAGGING_FAILOVER);
				faults.remove(FaultKind.BACKEND_CRASH);
				yield faults;
			}
			case POSTGRES -> EnumSet.range(FaultKind.CUT, FaultKind.LAGGING_FAILOVER);
			case JETSTREAM -> {
				Set<FaultKind> faults = EnumSet.range(FaultKind.CUT, FaultKind.RESTART);
				faults.remove(FaultKind.DRIVER_ERROR);
				faults.addAll(Set.of(FaultKind.LEADER_FROZEN, FaultKind.LEADER_CUT_OFF));
				yield faults;
			}
		});
	}

	Cluster start() {
		return switch (this) {
			case MARIADB -> new MySqlCluster();
			case POSTGRES -> PostgresCluster.start();
			case JETSTREAM -> JetStreamCluster.start();
		};
	}

}
