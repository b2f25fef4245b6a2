package dev.fastbus.jetstream;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;

import dev.fastbus.Bus;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.testbed.NatsServer;
import io.nats.client.Connection;
import io.nats.client.JetStreamManagement;
import io.nats.client.Nats;

/** A stream of one test, with its stores and buses, and an operator's way to it. */
final class TestStream implements AutoCloseable {

	final String name = NatsServer.newStreamName();

	private final NatsServer server;

	private final Deque<AutoCloseable> opened = new ArrayDeque<>();

	private Connection connection;

	TestStream(NatsServer server) {
		this.server = server;
	}

	JetStreamStore.Builder builder(String url) {
		return JetStreamStore.at(List.of(url)).stream(this.name);
	}

	JetStreamStore store() {
		return started(builder(this.server.url()));
	}

	JetStreamStore started(JetStreamStore.Builder builder) {
		JetStreamStore store = closing(builder.build());
		store.start((event) -> {
		});
		return store;
	}

	Bus bus(UnaryOperator<BusBuilder> settings) {
		return closing(settings.apply(BusBuilder.on(builder(this.server.url()).build())).start());
	}

	Bus bus() {
		return bus(UnaryOperator.identity());
	}

	<T extends AutoCloseable> T closing(T resource) {
		this.opened.push(resource);
		return resource;
	}

	Connection connection() throws Exception {
		if (this.connection == null) {
			this.connection = closing(Nats.connect(this.server.url()));
		}
		return this.connection;
	}

	JetStreamManagement operator() throws Exception {
		return connection().jetStreamManagement();
	}

	@Override
	public void close() throws Exception {
		while (!this.opened.isEmpty()) {
			this.opened.pop().close();
		}
	}

}
