package dev.fastbus.actuate;

import java.util.List;

import dev.fastbus.bus.Buses;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;

/**
 * The read-only {@code fastbus} endpoint.
 */
@Endpoint(id = "fastbus")
public final class FastbusEndpoint {

	private final Buses buses;

	public FastbusEndpoint(Buses buses) {
		this.buses = buses;
	}

	@ReadOperation
	public BusDescriptor describe() {
		return new BusDescriber(this.buses.defaultBus()).describe(this.buses.names());
	}

	@ReadOperation
	public @Nullable BusDescriptor describeBus(@Selector String bus) {
		List<String> names = this.buses.names();
		return names.contains(bus) ? new BusDescriber(this.buses.get(bus)).describe(names) : null;
	}

}
