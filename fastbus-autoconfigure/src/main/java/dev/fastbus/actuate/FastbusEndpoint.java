package dev.fastbus.actuate;

import java.util.List;

import dev.fastbus.Bus;
import dev.fastbus.FastbusException;
import dev.fastbus.bus.Buses;
import dev.fastbus.store.LogException;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/**
 * The {@code fastbus} endpoint, which shows a bus and steers its durable listeners.
 */
@Endpoint(id = "fastbus", defaultAccess = Access.READ_ONLY)
public final class FastbusEndpoint {

	/** The property that must allow the write operations. */
	public static final String ACCESS = "management.endpoint.fastbus.access";

	private static final int FORBIDDEN = 403;

	private final Buses buses;

	private final boolean writable;

	/**
	 * Creates the endpoint.
	 * @param buses the application's buses
	 * @param writable whether the endpoint's own access property allows writes. A default
	 * for all endpoints doesn't, since it may date from when this one had none.
	 */
	public FastbusEndpoint(Buses buses, boolean writable) {
		this.buses = buses;
		this.writable = writable;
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

	@WriteOperation
	public WebEndpointResponse<Answer> steer(String operation, String listener, @Nullable Long sequence,
			@Nullable String to) {
		return steerOnBus(Bus.DEFAULT_NAME, operation, listener, sequence, to);
	}

	@WriteOperation
	public WebEndpointResponse<Answer> steerOnBus(@Selector String bus, String operation, String listener,
			@Nullable Long sequence, @Nullable String to) {
		if (!this.writable) {
			return answer(FORBIDDEN, "To allow write operations, set " + ACCESS + "=unrestricted");
		}
		if (!this.buses.names().contains(bus)) {
			return answer(WebEndpointResponse.STATUS_NOT_FOUND, "The buses are " + this.buses.names());
		}
		try {
			return answer(WebEndpointResponse.STATUS_OK,
					new ListenerCommand(operation, listener, sequence, to).run(this.buses.get(bus)));
		}
		catch (IllegalArgumentException ex) {
			return answer(WebEndpointResponse.STATUS_BAD_REQUEST, ex.getMessage());
		}
		catch (FastbusException ex) {
			return answer((ex.getCause() instanceof LogException) ? WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE
					: WebEndpointResponse.STATUS_BAD_REQUEST, ex.getMessage());
		}
	}

	// In the body, because Boot's error page hides an exception's message by default.
	private static WebEndpointResponse<Answer> answer(int status, @Nullable String message) {
		return new WebEndpointResponse<>(new Answer(message), status);
	}

	/** What a write operation did, or why it did nothing. */
	public record Answer(@Nullable String message) implements OperationResponseBody {
	}

}
