package dev.fastbus.autoconfigure;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

import dev.fastbus.spool.SpoolSettings;
import dev.fastbus.spool.SpoolSettings.Fsync;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The properties of the spool of {@code store-and-forward}.
 *
 * @param directory Directory of the spool, on a disk that outlives the process. Setting
 * it makes store-and-forward available.
 * @param maxSize Most bytes that one process keeps in the spool.
 * @param fsync When the spool is forced to the disk, so that it survives a power cut.
 * @param fsyncInterval How often the spool is forced to the disk when fsync is periodic.
 * @param scanInterval How often to look for slots that dead processes left.
 */
@ConfigurationProperties("fastbus.spool")
public record FastbusSpoolProperties(@Nullable String directory, @DefaultValue("1GB") DataSize maxSize,
		@DefaultValue("periodic") Fsync fsync, @DefaultValue("1s") Duration fsyncInterval,
		@DefaultValue("2s") Duration scanInterval) {

	public FastbusSpoolProperties {
		PropertyChecks.check(directory == null || !directory.isBlank(), "spool.directory", directory,
				"It must name a directory. To have no spool, leave it out.");
		// Stripping it would leave behind the spool that an earlier run wrote there.
		PropertyChecks.check(directory == null || directory.equals(directory.strip()), "spool.directory", directory,
				"It must not start or end with white space. If the directory's name does, add a slash.");
		PropertyChecks.check(maxSize.toKilobytes() >= 1, "spool.max-size", maxSize, "It must be 1KB or more.");
		PropertyChecks.positive("spool.fsync-interval", fsyncInterval);
		PropertyChecks.positive("spool.scan-interval", scanInterval);
	}

	SpoolSettings toSettings() {
		try {
			return new SpoolSettings(Path.of(Objects.requireNonNull(this.directory)).toAbsolutePath(),
					this.maxSize.toBytes(), this.fsync, this.fsyncInterval, this.scanInterval);
		}
		catch (InvalidPathException ex) {
			throw PropertyChecks.invalid("spool.directory", this.directory, ex.getReason() + ".");
		}
	}

}
