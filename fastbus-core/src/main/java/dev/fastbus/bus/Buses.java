package dev.fastbus.bus;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

import dev.fastbus.Bus;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The buses of one application. They take each step of starting and stopping together,
 * because a listener of one may send on another.
 */
public final class Buses implements AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(Buses.class);

	private static final Duration IDENTITY_TIMEOUT = Duration.ofSeconds(10);

	private final Map<String, DefaultBus> buses = new LinkedHashMap<>();

	private final List<StoreMove> moves = new ArrayList<>();

	private final Map<String, String> namesByAddress = new HashMap<>();

	private final Map<String, String> namesById = new ConcurrentHashMap<>();

	/**
	 * Takes over a bus and opens it. All are added before any other call.
	 * @param bus the bus
	 * @throws DatabaseSetupException if it cannot be opened, or shares its log with
	 * another
	 */
	public void open(DefaultBus bus) {
		this.buses.put(bus.name(), bus);
		claim(this.namesByAddress, bus.store().identity().address(), bus);
		bus.open();
	}

	/**
	 * Checks that no two buses reach one log by different routes. For a bus that starts
	 * in the background, that can only be logged.
	 * @throws DatabaseSetupException if two do
	 */
	public void requireDistinctLogs() {
		if (this.buses.size() == 1) {
			return;
		}
		for (DefaultBus bus : all()) {
			Runnable check = () -> claim(this.namesById, bus.store().identity().id(Deadline.after(IDENTITY_TIMEOUT)),
					bus);
			CompletableFuture<?> ready = bus.store().log().ready().toCompletableFuture();
			if (ready.isDone()) {
				check.run();
			}
			else {
				var unused = ready.thenRun(check).exceptionally((ex) -> {
					logger.error("The bus '{}' is not known to have a log of its own", bus.name(), ex);
					return null;
				});
			}
		}
	}

	private static void claim(Map<String, String> names, @Nullable String log, DefaultBus bus) {
		String other = (log != null) ? names.putIfAbsent(log, bus.name()) : null;
		if (other != null) {
			throw new DatabaseSetupException(
					"The buses '" + other + "' and '" + bus.name()
							+ "' are on one schema of one database, so each would get " + "the other's messages.",
					"Give one of them another schema.name.", null);
		}
	}

	/**
	 * Notes that one bus is taking the place of another.
	 * @param from the bus on the old store
	 * @param to the bus on the new one
	 */
	public void move(String from, String to) {
		this.moves.add(new StoreMove(get(from).store(), get(to).store()));
	}

	public List<StoreMove> moves() {
		return List.copyOf(this.moves);
	}

	public DefaultBus defaultBus() {
		return get(Bus.DEFAULT_NAME);
	}

	/**
	 * Finds a bus.
	 * @param name its name
	 * @return the bus
	 * @throws IllegalArgumentException if there is none
	 */
	public DefaultBus get(String name) {
		DefaultBus bus = this.buses.get(name);
		if (bus == null) {
			throw new IllegalArgumentException(describeUnknown(name, names()));
		}
		return bus;
	}

	public List<String> names() {
		return List.copyOf(this.buses.keySet());
	}

	public static String describeUnknown(String name, List<String> known) {
		return "There is no bus '" + name + "'. The buses are " + known + "; fastbus.buses." + name
				+ ".* would declare it.";
	}

	/**
	 * Lists the buses.
	 * @return all of them, in the order of opening
	 */
	public List<DefaultBus> all() {
		return List.copyOf(this.buses.values());
	}

	/**
	 * Takes a step of stopping on every bus at once, so that one's outage doesn't use up
	 * the time that the others have. Each step has its own bound.
	 * @param step the step
	 */
	public void together(Consumer<DefaultBus> step) {
		List<DefaultBus> all = all();
		List<Thread> threads = new ArrayList<>();
		try {
			for (int i = 1; i < all.size(); i++) {
				DefaultBus bus = all.get(i);
				Thread thread = Threads.create("stop-" + bus.name(), () -> step.accept(bus));
				thread.start();
				threads.add(thread);
			}
			all.stream().findFirst().ifPresent(step);
		}
		finally {
			threads.forEach((thread) -> Threads.join(thread, Deadline.after(Duration.ofDays(7))));
		}
	}

	/** Stops every bus. They may start again. */
	public void stop() {
		endWith(DefaultBus::stop);
	}

	@Override
	public void close() {
		together(DefaultBus::stopReceiving);
		endWith(DefaultBus::close);
	}

	// A move's last look must come after the last message, and needs both stores.
	private void endWith(Consumer<DefaultBus> step) {
		try {
			if (!this.moves.isEmpty()) {
				together(DefaultBus::stopSending);
			}
		}
		finally {
			this.moves.forEach(StoreMove::stop);
			together(step);
		}
	}

}
