package dev.fastbus.testbed.contract;

import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.Store;

class MemoryStoreContractTests extends StoreContract {

	@Override
	protected Store createStore() {
		return new MemoryStore(64 << 20);
	}

}
