package dev.fastbus.testbed.contract;

import dev.fastbus.memory.MemoryLog;

class MemoryLogTests extends MessageLogContract<MemoryLog> {

	@Override
	protected MemoryLog createLog() {
		return new MemoryLog(64 << 20, (batch) -> {
		});
	}

}
