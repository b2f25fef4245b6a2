package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.Position;
import dev.fastbus.jetstream.Bucket.Format;
import dev.fastbus.store.ConnectionMonitor;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.Startup;
import dev.fastbus.store.StartupMode;
import dev.fastbus.store.Store;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Ids;
import dev.fastbus.support.Loop;
import io.nats.client.Options;
import org.jspecify.annotations.Nullable;

/**
 * The store on NATS JetStream: a stream for the log, and a key-value bucket for the rest.
 *
 * <pre class="code">
 * Bus bus = BusBuilder.on(JetStreamStore.at(List.of("nats://localhost:4222")).build()).start();
 * </pre>
 *
 * A message is stored once a majority of the stream's replicas has it. It has no
 * {@link #staging()}, so {@code sync} cannot commit with a caller's transaction.
 *
 * @since 0.2.0
 */
public final class JetStreamStore implements Store {

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(5);

	private final ConnectionMonitor monitor = new ConnectionMonitor(this::publish, this::probe);

	private final CompletableFuture<Position> ready = new CompletableFuture<>();

	private final Dialer dialer;

	private final News news;

	private final RecordLog records;

	private final ServerClock clock;

	private final JetStreamLog log;

	private final JetStreamTrimmer trimmer;

	private final JetStreamListeners listeners;

	private final JetStreamMembers members;

	private final LogIdentity identity;

	private final Upkeep upkeep;

	private final Startup startup;

	private final List<Loop> loops = new ArrayList<>();

	private volatile @Nullable Consumer<Object> events;

	private JetStreamStore(Builder builder) {
		Names names = new Names(builder.stream);
		this.dialer = new Dialer(builder.servers, builder.options.andThen(verifying(builder.tls)), names.news(),
				this::hear, this::connected);
		Requests requests = new Requests(this.dialer, this.monitor);
		RemoteStream stream = new RemoteStream(requests, names.stream());
		RemoteStream values = new RemoteStream(requests, names.bucketStream());
		this.news = new News((bytes) -> requests.tell(names.news(), bytes));
		Bucket bucket = new Bucket(values, names, this.news);
		ServerClock clock = new ServerClock(bucket);
		this.clock = clock;
		Map<Object, Runnable> hints = new ConcurrentHashMap<>();
		this.records = new RecordLog(stream, names, this.news.queue(""), () -> hints.values().forEach(Runnable::run));
		Writers writers = new Writers(stream, names, bucket);
		KeyTable keys = new KeyTable(this.records, bucket, clock);
		Reads reads = new Reads(this.records, clock);
		this.log = new JetStreamLog(this.monitor, this.records, new Appends(this.records, stream, clock, writers, keys),
				reads, hints, this.ready);
		this.trimmer = new JetStreamTrimmer(this.records, stream, bucket, clock, writers, keys);
		this.listeners = new JetStreamListeners(bucket, clock, reads);
		this.members = new JetStreamMembers(this.records, bucket, clock);
		this.identity = new Identity(bucket,
				builder.servers.stream().map(ServerAddress::text).sorted().collect(Collectors.joining(",")) + "/"
						+ names.stream());
		this.upkeep = new Upkeep(requests, new StreamSetup(stream, names.log(">"), false, builder.schemaMode),
				new StreamSetup(values, names.key(">"), true, builder.schemaMode), this.records, clock);
		this.startup = new Startup(builder.startupMode, builder.startupTimeout, this.upkeep);
	}

	/**
	 * Begins a store.
	 * @param servers addresses such as {@code nats://host:4222}. List every server of a
	 * cluster: no other is used
	 * @return the builder
	 * @throws InvalidSettingException if there is none, or one is no address
	 */
	public static Builder at(List<String> servers) {
		return new Builder(servers);
	}

	@Override
	public MessageLog log() {
		return this.log;
	}

	@Override
	public LogHistory history() {
		return this.log.reads();
	}

	@Override
	public LogTrimmer trimmer() {
		return this.trimmer;
	}

	@Override
	public DurableStore durable() {
		return this.listeners;
	}

	@Override
	public MemberStore members() {
		return this.members;
	}

	@Override
	public LogIdentity identity() {
		return this.identity;
	}

	@Override
	public Optional<String> whyNotReady() {
		return this.monitor.whyNotReady();
	}

	@Override
	public synchronized void start(Consumer<Object> events) {
		if (!this.loops.isEmpty()) {
			return;
		}
		this.events = events;
		try {
			this.loops.add(new Loop("nats-upkeep", new FailureTracker("Checking the JetStream streams"),
					new Backoff(Upkeep.INTERVAL.dividedBy(2), Upkeep.INTERVAL),
					() -> this.ready.isDone() ? this.upkeep.step() : Upkeep.INTERVAL));
			this.dialer.start();
			this.monitor.start();
			this.loops.get(0).start();
			if (!this.ready.isDone()) {
				Optional.ofNullable(this.startup.run(this.monitor, this.ready::complete)).ifPresent(this.loops::add);
			}
		}
		catch (RuntimeException | Error ex) {
			stop();
			throw ex;
		}
	}

	@Override
	public synchronized void stop() {
		Deadline deadline = Deadline.after(STOP_TIMEOUT);
		this.loops.forEach(Loop::abort);
		this.loops.forEach((loop) -> loop.join(deadline));
		this.loops.clear();
		this.dialer.stop(deadline);
		this.monitor.stop(deadline);
	}

	private static Consumer<Options.Builder> verifying(Consumer<SSLParameters> tls) {
		return (options) -> {
			SSLContext context = options.build().getSslContext();
			if (context != null) {
				options.sslContext(VerifyingTls.of(context, tls));
			}
		};
	}

	// A server that has restarted may have another record at the tip's offset.
	private void connected() {
		this.records.forgetTip();
	}

	private void hear(byte[] news) {
		this.news.hear(news, this.records::heard);
	}

	private void publish(Object event) {
		Objects.requireNonNull(this.events).accept(event);
	}

	private void probe() {
		this.clock.synchronize(Deadline.after(PROBE_TIMEOUT));
	}

	// The id is in the bucket, so a spool still knows its bus when the log is made anew.
	private record Identity(Bucket bucket, String address) implements LogIdentity {

		@Override
		public String id(Deadline deadline) {
			return this.bucket.change("identity", Format.TEXT, deadline,
					(slot) -> slot.orSet(() -> Ids.fresh().toString()));
		}

	}

	/**
	 * Collects the settings of a {@link JetStreamStore}. Each method throws an
	 * {@link InvalidSettingException} for a value that cannot work.
	 */
	public static final class Builder {

		private static final Pattern STREAM = Pattern.compile("(?!KV_)[A-Za-z0-9_-]{1,63}");

		private final List<ServerAddress> servers;

		private String stream = "fastbus_log";

		private SchemaMode schemaMode = SchemaMode.MIGRATE;

		private StartupMode startupMode = StartupMode.FAIL;

		private Duration startupTimeout = Duration.ofMinutes(1);

		private Consumer<Options.Builder> options = (builder) -> {
		};

		private Consumer<SSLParameters> tls = (parameters) -> {
		};

		private Builder(List<String> servers) {
			this.servers = given("jetstream.servers", servers).stream()
				.flatMap((each) -> Stream.of(given("jetstream.servers", each).split(",")))
				.map(String::strip)
				.filter((each) -> !each.isEmpty())
				.map(ServerAddress::parse)
				.distinct()
				.toList();
			if (this.servers.isEmpty()) {
				throw new InvalidSettingException("jetstream.servers", "",
						"The JetStream store needs the address of a server, such as nats://localhost:4222.");
			}
		}

		/**
		 * Names the stream and the bucket. Applications that share them share one bus.
		 * @param name the name, by default {@code fastbus_log}
		 * @return this builder
		 */
		public Builder stream(String name) {
			if (!STREAM.matcher(given("schema.name", name)).matches()) {
				throw new InvalidSettingException("schema.name", name,
						"A stream's name must be 1 to 63 letters, digits, '_' and '-', and not start with KV_.");
			}
			this.stream = name;
			return this;
		}

		/**
		 * Says whether a missing stream is created. One that exists is always checked.
		 * @param mode {@code MIGRATE}, the default, to create it
		 * @return this builder
		 */
		public Builder schemaMode(SchemaMode mode) {
			this.schemaMode = given("schema.mode", mode);
			return this;
		}

		/**
		 * Says what start-up does when the servers are away.
		 * @param mode the mode, by default {@code FAIL}
		 * @return this builder
		 */
		public Builder startupMode(StartupMode mode) {
			this.startupMode = given("startup.mode", mode);
			return this;
		}

		/**
		 * Bounds start-up, or in the background each attempt.
		 * @param timeout the bound, by default a minute
		 * @return this builder
		 */
		public Builder startupTimeout(Duration timeout) {
			if (given("startup.timeout", timeout).isNegative() || timeout.isZero()) {
				throw new InvalidSettingException("startup.timeout", timeout, "It must be positive.");
			}
			this.startupTimeout = timeout;
			return this;
		}

		/**
		 * Adds credentials, TLS and the like to each connection. The store itself chooses
		 * the server, reconnects and provides the threads.
		 * @param customizer called whenever a connection is opened
		 * @return this builder
		 */
		public Builder options(Consumer<Options.Builder> customizer) {
			this.options = this.options.andThen(given("jetstream", customizer));
			return this;
		}

		/**
		 * Adjusts TLS, where the options or a {@code tls://} address ask for it. The
		 * server's name is checked unless this turns that off.
		 * @param customizer called whenever a connection is opened
		 * @return this builder
		 */
		public Builder tlsParameters(Consumer<SSLParameters> customizer) {
			this.tls = this.tls.andThen(given("jetstream.ssl", customizer));
			return this;
		}

		/**
		 * Makes the store, which does nothing until its bus starts.
		 * @return the store
		 */
		public JetStreamStore build() {
			return new JetStreamStore(this);
		}

		private static <T> T given(String setting, @Nullable T value) {
			if (value == null) {
				throw new InvalidSettingException(setting, null, "It must not be null.");
			}
			return value;
		}

	}

}
