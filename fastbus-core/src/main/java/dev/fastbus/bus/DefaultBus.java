package dev.fastbus.bus;

import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.Receiver;
import dev.fastbus.broadcast.BatchedBroadcaster;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.broadcast.MessageEncoder;
import dev.fastbus.broadcast.ModeRules;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.broadcast.Outcomes;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.bulk.BulkOutbox;
import dev.fastbus.cluster.ClusterSettings;
import dev.fastbus.cluster.DefaultCluster;
import dev.fastbus.cluster.InternalChannel;
import dev.fastbus.cluster.Membership;
import dev.fastbus.health.BusHealth;
import dev.fastbus.metrics.BusMeters;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.History;
import dev.fastbus.receive.ListenerOperations;
import dev.fastbus.receive.MessageFactory;
import dev.fastbus.receive.Progress;
import dev.fastbus.receive.StoredDeadLetters;
import dev.fastbus.receive.StoredDurableListeners;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.retention.Retention;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.Store;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import dev.fastbus.support.PayloadCodec;
import io.micrometer.core.instrument.MeterRegistry;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Bus}. It makes its parts, and alone knows the order in which they start and
 * stop: the store, then sending, then receiving, and the reverse. It is a member from
 * after its start until the store stops. A framework takes these steps one by one,
 * between its own. Each may be repeated, and a stopped bus may start again.
 */
public final class DefaultBus implements Bus {

	private final String name;

	private final Store store;

	private final Application application;

	private final ModeRules modes;

	private final Outboxes outboxes;

	private final InternalOutbox internal;

	private final @Nullable SpoolOutbox spool;

	private final BatchedBroadcaster broadcaster;

	private final Subscriptions subscriptions;

	private final DurableSubscriptions durable;

	private final DurableListeners durableListeners;

	private final DeadLetters deadLetters;

	private final ListenerOperations listenerOperations;

	private final BroadcastHistory history;

	private final Retention retention;

	private final Transactions transactions;

	private final Membership membership;

	private final DefaultCluster cluster;

	private final BusMeters meters;

	private final BusHealth health;

	DefaultBus(String name, Store store, BusSettings settings, Application application, Framework framework) {
		this.name = name;
		this.store = store;
		this.application = application;
		this.modes = settings.modes();
		BusMeters meters = new BusMeters(application.registry(), name);
		this.meters = meters;

		BroadcastSettings sending = settings.broadcast();
		MonotonicClock clock = MonotonicClock.SYSTEM;
		SendContext context = new SendContext(store.log(), new Origin(), sending, clock, meters.sending(),
				new Outcomes(name, application.errorHandlers(), meters.sending(), sending.queue()),
				new ReceiptCallbacks());
		MessageEncoder encoder = new MessageEncoder(application.codec(), settings.get(BusSetting.MAX_MESSAGE_SIZE),
				store.log()::capacity, framework.sendTracer(name));
		BulkOutbox bulks = new BulkOutbox(context, encoder, settings.get(BusSetting.BULK_MAX_OPEN));
		StagingOutbox staging = store.staging()
			.map((staged) -> new StagingOutbox(staged, context, settings.get(BusSetting.POLL_INTERVAL)))
			.orElse(null);
		this.spool = settings.spool().map((spool) -> new SpoolOutbox(spool, context, store.identity())).orElse(null);
		this.internal = new InternalOutbox(context);
		this.outboxes = new Outboxes(context,
				Stream.<Outbox>of(bulks, this.spool, staging, this.internal).filter(Objects::nonNull).toList());
		this.transactions = framework.transactions(store, context, this.outboxes, staging);
		this.broadcaster = new BatchedBroadcaster(this.outboxes, encoder, this.modes, this.transactions,
				context.observer(), bulks::open);

		MessageFactory messages = new MessageFactory(application.codec(), context.origin());
		this.subscriptions = new Subscriptions(store.log(), messages, settings.receive(), meters.receiving(),
				framework.handlerDecorator(name));
		this.durable = new DurableSubscriptions(this.subscriptions, store.log(), store.durable(),
				framework.listenerTransactions(store), settings.durable());
		this.durableListeners = new StoredDurableListeners(this.durable, framework::checkDurable);
		this.deadLetters = new StoredDeadLetters(this.durable);
		this.listenerOperations = new ListenerOperations(this.durable, this.durableListeners);
		this.history = new History(store.log(), store.history(), messages, settings.history());
		this.retention = new Retention(store.log(), store.trimmer(), store.durable(), settings.retention(),
				meters.backlogs(), InstantSource.system());

		ClusterSettings member = settings.cluster(application.name(), application.version());
		Progress progress = this.subscriptions.progress();
		this.membership = new Membership(store, progress, this.internal, member);
		this.cluster = new DefaultCluster(store, this.membership, progress,
				new DefaultCluster.Sending(this.transactions, this.outboxes, this.internal, staging), member);
		meters.watch(this.membership, member, this.internal);
		this.health = new BusHealth(store, this.outboxes, this.subscriptions, this.durable, this.spool);
		meters.watch(this.outboxes, this.spool, this.subscriptions, this.durable, this.health);
	}

	/**
	 * Allows sending and subscribing, which an application's objects do as they are made.
	 */
	public void open() {
		this.store.start(this::publish);
		this.outboxes.start();
	}

	/**
	 * Opens the bus, resumes its subscriptions, competes for durable listeners and trims.
	 */
	public void start() {
		open();
		this.subscriptions.start();
		this.retention.start();
		this.durable.start();
	}

	/**
	 * Becomes a member, which is for after the application's listeners have subscribed.
	 */
	public void join() {
		this.membership.join();
	}

	/**
	 * Lets handlers finish, while they can still send. Durable listeners go first, since
	 * they run on subscriptions.
	 */
	public void stopReceiving() {
		takeAll(this.durable::stop, this.retention::stop, this.subscriptions::stop);
	}

	void stopSending() {
		takeAll(this::stopReceiving, this.outboxes::stop);
	}

	/**
	 * Gives every accepted message an outcome, and ends every thread.
	 */
	public void stop() {
		takeAll(this::stopSending, this.membership::leave, this.store::stop);
	}

	@Override
	public void close() {
		takeAll(this.durable::close, this.subscriptions::close, this::stop, this.store::close);
	}

	// A step of a stop that throws must not leave threads, or messages with no outcome.
	private static void takeAll(Runnable first, Runnable... rest) {
		try {
			first.run();
		}
		finally {
			if (rest.length > 0) {
				takeAll(rest[0], Arrays.copyOfRange(rest, 1, rest.length));
			}
		}
	}

	private void publish(Object event) {
		Consumer<Object> events = this.application.events();
		if (event instanceof ConnectionLostEvent lost) {
			events.accept(new ConnectionLostEvent(this.name, lost.timestamp(), lost.cause()));
		}
		else if (event instanceof ConnectionRestoredEvent restored) {
			events.accept(new ConnectionRestoredEvent(this.name, restored.timestamp(), restored.outage()));
		}
	}

	@Override
	public String name() {
		return this.name;
	}

	@Override
	public BatchedBroadcaster broadcaster() {
		return this.broadcaster;
	}

	@Override
	public Receiver receiver() {
		return this.subscriptions::subscribe;
	}

	@Override
	public BroadcastHistory history() {
		return this.history;
	}

	@Override
	public DurableListeners durableListeners() {
		return this.durableListeners;
	}

	@Override
	public DeadLetters deadLetters() {
		return this.deadLetters;
	}

	@Override
	public BroadcastRetention retention() {
		return this.retention;
	}

	@Override
	public DefaultCluster cluster() {
		return this.cluster;
	}

	public Transactions transactions() {
		return this.transactions;
	}

	public BusMeters meters() {
		return this.meters;
	}

	/**
	 * Returns a channel that this application's instances share.
	 * @param purpose what it is for, as one segment of a channel's name
	 * @return the channel
	 */
	public InternalChannel internalChannel(String purpose) {
		return new InternalChannel(purpose, this.application.name(), this.internal, this.subscriptions,
				this.store.log());
	}

	public Store store() {
		return this.store;
	}

	public PayloadCodec codec() {
		return this.application.codec();
	}

	public ModeRules modes() {
		return this.modes;
	}

	public Outboxes outboxes() {
		return this.outboxes;
	}

	public @Nullable SpoolOutbox spool() {
		return this.spool;
	}

	public Subscriptions subscriptions() {
		return this.subscriptions;
	}

	public DurableSubscriptions durableSubscriptions() {
		return this.durable;
	}

	public ListenerOperations listenerOperations() {
		return this.listenerOperations;
	}

	public BusHealth health() {
		return this.health;
	}

	@Override
	public String toString() {
		return "Bus '" + this.name + "'";
	}

	/**
	 * What the application gives its bus, apart from settings.
	 */
	record Application(String name, String version, PayloadCodec codec,
			Supplier<List<BroadcastErrorHandler>> errorHandlers, MeterRegistry registry, Consumer<Object> events) {
	}

}
