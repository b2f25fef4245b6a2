package dev.fastbus.support;

import java.lang.reflect.Type;

/**
 * Converts payloads that are neither text nor bytes to and from JSON. No class name is
 * stored: the receiver chooses the type.
 */
public interface PayloadCodec {

	/**
	 * Writes a value as UTF-8 JSON.
	 * @param value the value
	 * @return the JSON
	 * @throws IllegalArgumentException if the value cannot be written
	 */
	byte[] encode(Object value);

	/**
	 * Reads a value.
	 * @param json the payload
	 * @param type the type wanted, which may be generic
	 * @return the value
	 * @throws UndecodablePayloadException if the payload is not such a value
	 */
	Object decode(byte[] json, Type type);

}
