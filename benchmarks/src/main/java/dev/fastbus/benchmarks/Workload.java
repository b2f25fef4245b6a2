package dev.fastbus.benchmarks;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The messages that every contender sends: seeded, and made before the clock starts.
 */
final class Workload {

	// More than any batch holds, so that no batch repeats a payload.
	private static final int POOL_BYTES = 4 * 1024 * 1024;

	private final byte[][] payloads;

	private final String[] channels;

	private Workload(int size, int channels, Function<Random, byte[]> payload) {
		Random random = new Random(size);
		this.payloads = Stream.generate(() -> payload.apply(random)).limit(POOL_BYTES / size).toArray(byte[][]::new);
		this.channels = IntStream.range(0, channels).mapToObj((i) -> "room." + i).toArray(String[]::new);
	}

	static Workload base() {
		return incompressible(256, 100);
	}

	static Workload incompressible(int size, int channels) {
		return new Workload(size, channels, (random) -> {
			byte[] bytes = new byte[size];
			random.nextBytes(bytes);
			return bytes;
		});
	}

	static Workload json(int size, int channels) {
		return new Workload(size, channels, (random) -> {
			StringBuilder json = new StringBuilder("[");
			while (json.length() < size - 100) {
				json.append(String.format(Locale.ROOT,
						"{\"sku\":\"SKU-%06d\",\"quantity\":%d,\"price\":%.2f,\"state\":\"%s\"},",
						random.nextInt(1_000_000), random.nextInt(20), random.nextDouble() * 500,
						random.nextBoolean() ? "shipped" : "reserved"));
			}
			json.append("{}]");
			return (json + " ".repeat(size - json.length())).getBytes(StandardCharsets.UTF_8);
		});
	}

	byte[] payload(long index) {
		return this.payloads[(int) (index % this.payloads.length)];
	}

	String channel(long index) {
		return this.channels[(int) (index % this.channels.length)];
	}

}
