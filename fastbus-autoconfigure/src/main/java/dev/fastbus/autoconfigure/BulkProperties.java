package dev.fastbus.autoconfigure;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The properties of bulk ingest.
 *
 * @param maxOpen Most bulks open at once. Each has a thread and a queue of its own.
 */
@ConfigurationProperties("fastbus.bulk")
public record BulkProperties(@DefaultValue("16") int maxOpen) {

	public BulkProperties {
		PropertyChecks.positive("bulk.max-open", maxOpen);
	}

}
