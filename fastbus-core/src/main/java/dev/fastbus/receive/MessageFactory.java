package dev.fastbus.receive;

import java.time.Instant;

import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Origin;
import dev.fastbus.support.PayloadCodec;

/**
 * Makes the messages that one bus's receivers see.
 *
 * @param codec decodes their payloads
 * @param origin knows those that the bus accepted itself
 */
public record MessageFactory(PayloadCodec codec, Origin origin) {

	public ReceivedMessage of(LogMessage message, Position position, Instant timestamp) {
		return new StoredMessage(message, position, timestamp, this);
	}

}
