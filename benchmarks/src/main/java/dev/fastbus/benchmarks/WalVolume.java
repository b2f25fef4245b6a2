package dev.fastbus.benchmarks;

/**
 * Adds up the WAL that measurements of fastbus write, and the payloads that they store.
 */
final class WalVolume {

	private static final String WRITTEN = "SELECT pg_current_wal_lsn() - '0/0'";

	private long wal;

	private long payloads;

	Rig.Measurement<Double> of(Rig.Measurement<Double> measurement) {
		return (database, length) -> {
			long before = database.queryLong(WRITTEN);
			double result = measurement.run(database, length);
			this.wal += database.queryLong(WRITTEN) - before;
			this.payloads += database.queryLong("SELECT sum(octet_length(body)) FROM fastbus_log.batch");
			return result;
		};
	}

	double perByte() {
		return (double) this.wal / (double) this.payloads;
	}

}
