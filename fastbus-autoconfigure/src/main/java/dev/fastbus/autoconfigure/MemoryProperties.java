package dev.fastbus.autoconfigure;

import java.time.Duration;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The limits of the memory store.
 *
 * @param maxSize Size past which the memory store trims its oldest messages.
 * @param awaitTimeout Longest wait of a TestBus method.
 */
@ConfigurationProperties("fastbus.memory")
public record MemoryProperties(@DefaultValue("64MB") DataSize maxSize, @DefaultValue("10s") Duration awaitTimeout) {

	public MemoryProperties {
		PropertyChecks.positive("memory.max-size", maxSize);
		PropertyChecks.positive("memory.await-timeout", awaitTimeout);
	}

}
