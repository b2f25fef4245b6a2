package dev.fastbus.receive;

import dev.fastbus.TestInstance;

class MemoryHistoryTests extends HistoryContract {

	@Override
	TestInstance.Builder onEmptyLog() {
		return TestInstance.builder().with("fastbus.store=memory");
	}

}
