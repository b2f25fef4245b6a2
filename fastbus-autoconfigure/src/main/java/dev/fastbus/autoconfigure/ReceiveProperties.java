package dev.fastbus.autoconfigure;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The limits of receiving.
 *
 * @param maxThreads Most handlers that run at once. Threads are started only as handlers
 * block, and idle subscriptions need none.
 * @param bufferSize Heap for recent batches, shared by all subscriptions. Subscriptions
 * that read the table share as much again.
 */
@ConfigurationProperties("fastbus.receive")
public record ReceiveProperties(@DefaultValue("256") int maxThreads, @DefaultValue("16MB") DataSize bufferSize) {

	public ReceiveProperties {
		PropertyChecks.positive("receive.max-threads", maxThreads);
		PropertyChecks.positive("receive.buffer-size", bufferSize);
	}

}
