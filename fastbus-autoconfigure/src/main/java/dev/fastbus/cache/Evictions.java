package dev.fastbus.cache;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;

/**
 * The message that has other instances evict. Its payload is the format's version as a
 * byte, the serial, and then a cache's id and a key's form for each eviction, all as
 * big-endian longs.
 *
 * @param serial names the sender's transaction, or is {@link #APPLIED}
 * @param formsByCache the forms to evict from each cache
 */
record Evictions(long serial, Map<Long, List<Long>> formsByCache) {

	/** The serial of what the sender applied to its own caches before it sent it. */
	static final long APPLIED = 0;

	private static final byte VERSION = 1;

	private static final int HEADER_SIZE = 1 + Long.BYTES;

	private static final int ENTRY_SIZE = 2 * Long.BYTES;

	static Evictions of(long serial, Map<LocalCache, Changes> changes) {
		Evictions evictions = new Evictions(serial, new LinkedHashMap<>());
		changes.forEach((cache, each) -> each.forms().forEach((form) -> evictions.add(cache.id(), form)));
		return evictions;
	}

	/** Decodes a payload, unless it is of a later version. */
	static @Nullable Evictions parse(byte[] payload) {
		ByteBuffer bytes = ByteBuffer.wrap(payload);
		if (payload.length % ENTRY_SIZE != HEADER_SIZE || bytes.get() != VERSION) {
			return null;
		}
		Evictions evictions = new Evictions(bytes.getLong(), new LinkedHashMap<>());
		while (bytes.hasRemaining()) {
			evictions.add(bytes.getLong(), bytes.getLong());
		}
		return evictions;
	}

	private void add(long cache, long form) {
		this.formsByCache.computeIfAbsent(cache, (id) -> new ArrayList<>()).add(form);
	}

	boolean isEmpty() {
		return this.formsByCache.isEmpty();
	}

	byte[] toBytes() {
		int entries = this.formsByCache.values().stream().mapToInt(List::size).sum();
		ByteBuffer bytes = ByteBuffer.allocate(HEADER_SIZE + entries * ENTRY_SIZE).put(VERSION).putLong(this.serial);
		this.formsByCache.forEach((cache, forms) -> forms.forEach((form) -> bytes.putLong(cache).putLong(form)));
		return bytes.array();
	}

}
