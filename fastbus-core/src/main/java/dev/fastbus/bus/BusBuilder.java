package dev.fastbus.bus;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.DeliveryMode;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.broadcast.LoggingErrorHandler;
import dev.fastbus.json.JacksonPayloadCodec;
import dev.fastbus.store.Store;
import dev.fastbus.support.Arguments;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * Makes one {@link Bus} from a store and settings. The bus owns the store from then on.
 * Not thread-safe.
 *
 * @since 0.2.0
 */
public final class BusBuilder {

	private static final Pattern NAME = Pattern.compile("[A-Za-z][A-Za-z0-9_-]{0,49}");

	private final Store store;

	private final BusSettings settings = new BusSettings();

	private final List<BroadcastErrorHandler> errorHandlers = new ArrayList<>();

	private String name = Bus.DEFAULT_NAME;

	private String application = "application";

	private String version = "unknown";

	// With no children it records nothing.
	private MeterRegistry registry = new CompositeMeterRegistry();

	private Supplier<JsonMapper> mapper = () -> JsonMapper.builder().findAndAddModules().build();

	private Consumer<Object> events = (event) -> {
	};

	private boolean used;

	private BusBuilder(Store store) {
		this.store = store;
	}

	public static BusBuilder on(Store store) {
		return new BusBuilder(Arguments.require(store, "store"));
	}

	/**
	 * Names the bus in meters, events and failure reports.
	 * @param name up to 50 letters, digits, hyphens and underscores, the first a letter
	 * @return this builder
	 */
	public BusBuilder name(String name) {
		if (name == null || !NAME.matcher(name).matches()) {
			throw new InvalidSettingException("name", name,
					"A bus's name must be up to 50 letters, digits, hyphens and underscores, and start with a letter.");
		}
		requireUnused();
		this.name = name;
		return this;
	}

	/**
	 * Says what this process is an instance of. Applications of different names can share
	 * a bus, and keep their caches and sessions apart.
	 * @param name the application's name, or {@code null} for {@code application}
	 * @param version its version, or {@code null} for {@code unknown}
	 * @return this builder
	 */
	public BusBuilder application(@Nullable String name, @Nullable String version) {
		requireUnused();
		this.application = (name == null || name.isBlank()) ? this.application : name.strip();
		this.version = (version == null || version.isBlank()) ? this.version : version.strip();
		return this;
	}

	/**
	 * Changes a setting.
	 * @param <T> the type of its values
	 * @param setting the setting
	 * @param value its value
	 * @return this builder
	 * @throws InvalidSettingException if the value is out of range
	 */
	public <T> BusBuilder set(BusSetting<T> setting, T value) {
		requireUnused();
		this.settings.set(Arguments.require(setting, "setting"), value);
		return this;
	}

	/**
	 * Gives some channels a mode of their own. The first matching rule wins.
	 * @param pattern the channels
	 * @param mode their mode
	 * @return this builder
	 */
	public BusBuilder channel(@Nullable String pattern, @Nullable DeliveryMode mode) {
		requireUnused();
		this.settings.addRule(pattern, mode);
		return this;
	}

	/**
	 * Adds an error handler. With none, failures are logged.
	 * @param handler the handler
	 * @return this builder
	 */
	public BusBuilder errorHandler(BroadcastErrorHandler handler) {
		requireUnused();
		this.errorHandlers.add(Arguments.require(handler, "error handler"));
		return this;
	}

	public BusBuilder meterRegistry(MeterRegistry registry) {
		requireUnused();
		this.registry = Arguments.require(registry, "meter registry");
		return this;
	}

	/**
	 * Chooses how payloads are written and read as JSON.
	 * @param mapper asked when the first such payload comes
	 * @return this builder
	 */
	public BusBuilder jsonMapper(Supplier<JsonMapper> mapper) {
		requireUnused();
		this.mapper = Arguments.require(mapper, "mapper");
		return this;
	}

	/**
	 * Asks for each {@link ConnectionLostEvent} and {@link ConnectionRestoredEvent}.
	 * @param events called on a thread that does nothing urgent
	 * @return this builder
	 */
	public BusBuilder connectionEvents(Consumer<Object> events) {
		requireUnused();
		this.events = Arguments.require(events, "consumer");
		return this;
	}

	/**
	 * Makes the bus and starts it. If that fails, nothing is left running.
	 * @return the bus, which the caller must close
	 * @throws InvalidSettingException if two settings contradict each other
	 * @throws dev.fastbus.FastbusException if the store or the spool cannot be used
	 */
	public Bus start() {
		DefaultBus bus = build(Framework.NONE);
		try {
			bus.start();
			bus.join();
			return bus;
		}
		catch (RuntimeException | Error ex) {
			closeAfter(ex, bus);
			throw ex;
		}
	}

	/**
	 * Makes the bus for a framework that starts and stops it. Not public API.
	 * @param framework what the framework adds
	 * @return the bus, not yet started
	 */
	public DefaultBus build(Framework framework) {
		requireUnused();
		this.used = true;
		List<BroadcastErrorHandler> handlers = this.errorHandlers.isEmpty() ? List.of(new LoggingErrorHandler())
				: List.copyOf(this.errorHandlers);
		try {
			return new DefaultBus(this.name, this.store, this.settings,
					new DefaultBus.Application(this.application, this.version, new JacksonPayloadCodec(this.mapper),
							() -> framework.errorHandlers(handlers), this.registry, this.events),
					framework);
		}
		catch (RuntimeException | Error ex) {
			closeAfter(ex, this.store);
			throw ex;
		}
	}

	private static void closeAfter(Throwable failure, AutoCloseable resource) {
		try {
			resource.close();
		}
		catch (Exception ex) {
			failure.addSuppressed(ex);
		}
	}

	private void requireUnused() {
		if (this.used) {
			throw new IllegalStateException("This builder has made its bus. Another needs its own builder and store.");
		}
	}

}
