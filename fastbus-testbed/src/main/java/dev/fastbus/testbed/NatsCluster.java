package dev.fastbus.testbed;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Three {@link NatsServer}s that form a cluster on loopback.
 */
public final class NatsCluster implements AutoCloseable {

	private static final int SIZE = 3;

	private static final String CONFIGURATION = """
			server_name: server%d
			jetstream { store_dir: data }
			cluster { name: testbed, listen: "%s", advertise: "%s", routes: [%s] }
			""";

	private final List<NatsServer> servers = new ArrayList<>();

	private final List<Route> routes = new ArrayList<>();

	private NatsCluster(boolean proxied, String configuration) {
		int[] ports = IntStream.generate(Loopback::freePort).distinct().limit(SIZE).toArray();
		for (int from = 0; from < SIZE; from++) {
			List<String> urls = new ArrayList<>();
			for (int to = 0; to < SIZE; to++) {
				if (to != from) {
					urls.add('"' + NatsServer.url(proxied ? newRoute(from, to, ports[to]).port() : ports[to]) + '"');
				}
			}
			int advertised = ports[from];
			if (proxied) {
				// Servers would otherwise tell each other the way round the proxies.
				FaultProxy deadEnd = newRoute(-1, -1, ports[from]);
				deadEnd.refuse();
				advertised = deadEnd.port();
			}
			this.servers.add(new NatsServer(CONFIGURATION.formatted(from, Loopback.HOST + ":" + ports[from],
					Loopback.HOST + ":" + advertised, String.join(", ", urls)) + configuration));
		}
	}

	/** Starts the servers, which then take a moment to elect a leader. */
	public static NatsCluster start() {
		return started(new NatsCluster(false, ""));
	}

	/** Starts servers that reach each other through proxies, for {@link #cutOff}. */
	public static NatsCluster startWithProxies(String configuration) {
		return started(new NatsCluster(true, configuration));
	}

	private static NatsCluster started(NatsCluster cluster) {
		try {
			cluster.servers.forEach(NatsServer::start);
			return cluster;
		}
		catch (RuntimeException ex) {
			cluster.close();
			throw ex;
		}
	}

	private FaultProxy newRoute(int from, int to, int port) {
		FaultProxy proxy = FaultProxy.start(port, (in, valve) -> new Bytes(in));
		this.routes.add(new Route(from, to, proxy));
		return proxy;
	}

	public List<NatsServer> servers() {
		return List.copyOf(this.servers);
	}

	public List<String> urls() {
		return this.servers.stream().map(NatsServer::url).toList();
	}

	/** Finds a server by the name that JetStream gives for a leader. */
	public NatsServer named(String name) {
		return this.servers.get(Integer.parseInt(name.substring("server".length())));
	}

	/** Silences a server's routes, while its clients still reach it. */
	public void cutOff(NatsServer server) {
		routesOf(server).forEach(FaultProxy::silence);
	}

	public void rejoin(NatsServer server) {
		routesOf(server).forEach(FaultProxy::restore);
	}

	private Stream<FaultProxy> routesOf(NatsServer server) {
		int index = this.servers.indexOf(server);
		return this.routes.stream().filter((route) -> route.from() == index || route.to() == index).map(Route::proxy);
	}

	@Override
	public void close() {
		this.servers.forEach(NatsServer::close);
		this.routes.forEach((route) -> route.proxy().close());
	}

	private record Route(int from, int to, FaultProxy proxy) {
	}

	/** Passes bytes on without reading them. */
	private static final class Bytes implements Dialogue {

		private final byte[] buffer = new byte[64 * 1024];

		private final InputStream in;

		Bytes(InputStream in) {
			this.in = in;
		}

		@Override
		public Request next() throws IOException {
			int read = this.in.read(this.buffer);
			if (read < 0) {
				throw new EOFException();
			}
			return new Request(ByteBuffer.wrap(this.buffer, 0, read), List.of());
		}

		@Override
		public void expectAnswer() {
			// No fault waits for an answer on a route.
		}

		@Override
		public void scanReplies(byte[] bytes, int length) {
			// See above.
		}

		@Override
		public boolean isAnswered() {
			return true;
		}

	}

}
