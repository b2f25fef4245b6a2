package dev.fastbus.memory;

import dev.fastbus.store.MessageLogContract;

class MemoryLogTests extends MessageLogContract<MemoryLog> {

	@Override
	protected MemoryLog createLog() {
		return new MemoryLog(64 << 20, (batch) -> {
		});
	}

}
