package dev.fastbus.jetstream;

import java.util.List;

import dev.fastbus.store.Store;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.RequiresNats;
import dev.fastbus.testbed.contract.StoreContract;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

@RequiresNats
class JetStreamStoreContractTests extends StoreContract {

	// One test stores a batch of over 4 MB.
	private static NatsServer server;

	@BeforeAll
	static void startServer() {
		server = NatsServer.start("max_payload: 8MB");
	}

	@AfterAll
	static void stopServer() {
		server.close();
	}

	@Override
	protected Store createStore() {
		return JetStreamStore.at(List.of(server.url())).stream(NatsServer.newStreamName()).build();
	}

}
