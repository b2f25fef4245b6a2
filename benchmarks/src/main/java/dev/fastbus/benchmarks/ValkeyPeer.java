package dev.fastbus.benchmarks;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.params.XAddParams;

/**
 * One Valkey stream with an append-only file, in acknowledged messages per second. Each
 * thread has a connection and pipelines its commands. Each measurement starts the
 * installed {@code valkey-server}, with snapshots and rewrites off.
 */
final class ValkeyPeer {

	private static final int PIPELINED = 4096;

	private static final byte[] STREAM = "bus".getBytes(StandardCharsets.UTF_8);

	private static final byte[] CHANNEL = { 'c' };

	private static final byte[] PAYLOAD = { 'p' };

	private ValkeyPeer() {
	}

	static void addTo(Comparison comparison, String fsync, int threads, Workload workload, Duration length) {
		PeerServer.find("valkey-server")
			.ifPresent((program) -> comparison.add(
					"Valkey, `appendfsync " + fsync + "`" + ((threads > 1) ? ", " + threads + " threads" : ""),
					() -> stored(program, fsync, threads, workload, length)));
	}

	private static double stored(String program, String fsync, int threads, Workload workload, Duration length)
			throws Exception {
		try (PeerServer server = new PeerServer((directory, port) -> List.of(program, "--bind", PeerServer.HOST,
				"--port", Integer.toString(port), "--dir", directory.toString(), "--appendonly", "yes", "--appendfsync",
				fsync, "--save", "", "--auto-aof-rewrite-percentage", "0")); Jedis counter = connect(server)) {
			Run run = Run.whenQuiet(length);
			long sent = Run.inParallel(threads, () -> send(server, workload, run));
			return run.rate(sent, () -> counter.xlen(STREAM));
		}
	}

	private static long send(PeerServer server, Workload workload, Run run) {
		long sent = 0;
		try (Jedis client = connect(server); Pipeline pipeline = client.pipelined()) {
			while (run.goesOn()) {
				for (int i = 0; i < PIPELINED; i++, sent++) {
					pipeline.xadd(STREAM, XAddParams.xAddParams(), entry(workload, sent));
				}
				pipeline.sync();
			}
		}
		return sent;
	}

	// Valkey stores field names once if they never vary.
	@SuppressWarnings("ArrayAsKeyOfSetOrMap")
	private static Map<byte[], byte[]> entry(Workload workload, long index) {
		Map<byte[], byte[]> fields = new LinkedHashMap<>(4);
		fields.put(CHANNEL, workload.channel(index).getBytes(StandardCharsets.UTF_8));
		fields.put(PAYLOAD, workload.payload(index));
		return fields;
	}

	private static Jedis connect(PeerServer server) {
		return new Jedis(PeerServer.HOST, server.port(), (int) Run.TIMEOUT.toMillis());
	}

}
