package dev.fastbus.broadcast;

import java.util.List;
import java.util.Map;

import dev.fastbus.store.LogMessage;

final class Units {

	private Units() {
	}

	static Unit of(String channel) {
		return new Unit(List.of(new LogMessage(channel, new byte[1], Map.of(), LogMessage.NEVER)), false,
				Unit.Conditions.NONE);
	}

}
