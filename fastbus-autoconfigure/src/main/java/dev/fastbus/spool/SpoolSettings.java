package dev.fastbus.spool;

import java.nio.file.Path;
import java.time.Duration;

/**
 * The validated settings of the spool.
 *
 * @param directory holds the slots
 * @param maxSize the most bytes of segments in this process's slot
 * @param fsync when records are forced to the disk
 * @param fsyncInterval the pause between periodic fsyncs
 * @param scanInterval the pause between looks for slots that dead processes left
 */
public record SpoolSettings(Path directory, long maxSize, Fsync fsync, Duration fsyncInterval, Duration scanInterval) {

	/**
	 * When records are forced to the disk.
	 */
	public enum Fsync {

		/** Left to the operating system. Survives a killed process. */
		NEVER,

		/** At intervals. Also survives a power cut, up to the last interval. */
		PERIODIC,

		/** Before each call returns. Also survives a power cut. */
		ALWAYS

	}

}
