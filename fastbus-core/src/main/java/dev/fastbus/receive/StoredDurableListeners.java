package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableListenerInfo;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * {@link DurableListeners} on a {@link DurableStore}.
 */
public final class StoredDurableListeners implements DurableListeners {

	private static final Logger logger = LoggerFactory.getLogger(StoredDurableListeners.class);

	static final String NAME = "durable listener's name";

	// The database's clock is not this one.
	private static final Duration CLOCK_TOLERANCE = Duration.ofMinutes(1);

	private final DurableSubscriptions subscriptions;

	private final DurableListener.Shared shared;

	private final DurableStore store;

	private final Consumer<BroadcastHandler> check;

	/**
	 * Creates the listeners.
	 * @param subscriptions runs them
	 * @param check throws for a handler that cannot be durable
	 */
	public StoredDurableListeners(DurableSubscriptions subscriptions, Consumer<BroadcastHandler> check) {
		this.check = check;
		this.subscriptions = subscriptions;
		this.shared = subscriptions.shared();
		this.store = this.shared.store();
	}

	@Override
	public Subscription subscribe(String name, String pattern, StartPosition initial, BroadcastHandler handler) {
		return subscribe(name, pattern, initial, DurableOptions.defaults(), handler);
	}

	@Override
	public Subscription subscribe(String name, String pattern, StartPosition initial, DurableOptions options,
			BroadcastHandler handler) {
		Text.requireName(name, NAME);
		Arguments.require(options, "options");
		ChannelPattern channels = ChannelPattern.parse(pattern);
		Arguments.require(initial, "start");
		Arguments.require(handler, "handler");
		this.check.accept(handler);
		return asking("subscribe the durable listener '" + name + "'", () -> {
			Entry existing = this.store.find(name, this.shared.deadline());
			Position position = (existing != null) ? existing.position() : resolve(initial);
			return this.subscriptions.subscribe(name, channels, position, options, handler);
		});
	}

	@Override
	public Optional<DurableListenerInfo> find(String name) {
		Text.requireName(name, NAME);
		return asking("read the durable listener '" + name + "'",
				() -> Optional.ofNullable(this.store.find(name, this.shared.deadline()))
					.map((entry) -> new Info(entry, head())));
	}

	@Override
	public List<DurableListenerInfo> list() {
		return asking("list the durable listeners", () -> {
			List<Entry> entries = this.store.list(this.shared.deadline());
			long head = head();
			return entries.stream().<DurableListenerInfo>map((entry) -> new Info(entry, head)).toList();
		});
	}

	@Override
	public void move(String name, StartPosition to) {
		Text.requireName(name, NAME);
		Arguments.require(to, "start");
		if (!asking("move the durable listener '" + name + "'",
				() -> this.store.move(name, resolve(to), this.shared.deadline()))) {
			throw noSuchListener(name);
		}
		logger.info("Durable listener '{}' was moved to {}", name, to);
		this.shared.wake().run();
	}

	@Override
	public boolean delete(String name) {
		Text.requireName(name, NAME);
		boolean existed = asking("delete the durable listener '" + name + "'",
				() -> this.store.delete(name, this.shared.deadline()));
		if (existed) {
			logger.info("Durable listener '{}' was deleted, with any dead letters that it had", name);
		}
		this.shared.wake().run();
		return existed;
	}

	private Position resolve(StartPosition start) {
		ResolvedStart fixed = ResolvedStart.resolve(start, this.shared.log(), this.shared.deadline());
		if (fixed.gap() != null) {
			// Only a position is stored, and it could not remember the gap.
			throw new FastbusException("A durable listener cannot start " + start
					+ ": retention has removed entries from that time. Use StartPosition.earliest().");
		}
		if (fixed.position().equals(fixed.head()) && fixed.notBefore().isAfter(Instant.now().plus(CLOCK_TOLERANCE))) {
			throw new FastbusException("A durable listener cannot start " + start
					+ ": it keeps a position, and a time in the future has none yet. Use StartPosition.now().");
		}
		return fixed.position();
	}

	private long head() {
		return this.shared.log().range(this.shared.deadline()).head().sequence();
	}

	static IllegalArgumentException noSuchListener(String name) {
		return new IllegalArgumentException("There is no durable listener '" + name + "'");
	}

	static <T> T asking(String action, Supplier<T> call) {
		try {
			return call.get();
		}
		catch (LogException ex) {
			throw new FastbusException("Could not " + action + ": " + ex.getMessage(), ex);
		}
	}

	private record Info(String name, String pattern, Position position, long lag, boolean isOwned,
			Optional<String> failure) implements DurableListenerInfo {

		Info(Entry entry, long head) {
			this(entry.name(), entry.pattern(), entry.position(), Math.max(0, head - entry.position().sequence()),
					entry.owned(), entry.failure());
		}

	}

}
