package dev.fastbus.spool;

import java.nio.file.Path;
import java.time.Duration;

import dev.fastbus.BusSetting.Fsync;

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

}
