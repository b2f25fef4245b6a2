package dev.fastbus.retention;

import dev.fastbus.store.LogTrimmer.Footprint;
import dev.fastbus.store.LogTrimmer.Snapshot;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Works out what an old snapshot costs: all that has been trimmed since it was first
 * seen. That needs neither its age, which the database may not show, nor a clock.
 */
final class DiskWatch {

	private static final Logger logger = LoggerFactory.getLogger(DiskWatch.class);

	// As in the alert FastbusOldSnapshot.
	private static final long HARMLESS_BYTES = 64L * 1024 * 1024;

	private @Nullable String snapshot;

	private long trimmedBefore;

	private boolean warned;

	synchronized DiskUse assess(Footprint footprint) {
		Snapshot oldest = footprint.oldest();
		if (oldest == null || !oldest.id().equals(this.snapshot)) {
			this.snapshot = (oldest != null) ? oldest.id() : null;
			this.trimmedBefore = footprint.trimmedBytes();
			this.warned = false;
		}
		long held = Math.max(0, footprint.trimmedBytes() - this.trimmedBefore);
		String holder = (oldest != null && held > 0) ? oldest.holder() : null;
		if (!this.warned && held > Math.max(HARMLESS_BYTES, footprint.retainedBytes() / 2)) {
			this.warned = true;
			logger.warn(
					"The bus takes {} MB on disk for a log of {} MB, because {} holds an old snapshot. "
							+ "Until that ends, no trimmed space can be reused and the files keep growing.",
					footprint.diskBytes() >> 20, footprint.retainedBytes() >> 20, holder);
		}
		return new DiskUse(footprint.diskBytes(), footprint.retainedBytes(), held, holder);
	}

}
