package dev.fastbus.autoconfigure;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

import dev.fastbus.BusSetting;
import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.BusSetting.OnFailure;
import dev.fastbus.DeliveryMode;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.postgres.ListenMode;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The properties of one bus: {@code fastbus.*} for the default bus, and
 * {@code fastbus.buses.<name>.*} for another. {@link BusSetting} checks their ranges.
 *
 * @param enabled Whether to set up fastbus.
 * @param store Where messages are stored. The memory store is for tests. If this is not
 * set, an embedded database such as H2 gives the memory store.
 * @param movingFrom Name of the bus that is on the store which this one is leaving. While
 * it is set, receivers on each store get a gap for what is sent to the other.
 * @param mode What a return from a broadcast proves, unless a channel rule or withMode
 * says otherwise.
 * @param channels Modes for channel patterns. The first match wins.
 * @param batch How much goes into one write.
 * @param queue How much each mode may hold.
 * @param retry Bounds on attempts in retry mode.
 * @param maxMessageSize Largest payload plus headers. 4MB if not set.
 * @param writeTimeout Longest time for one attempt, including getting a connection.
 * @param shutdownTimeout Longest time to drain the queues at shutdown. What is left is
 * reported.
 * @param pollInterval How often the reader looks for messages when nothing wakes it
 * sooner.
 * @param idempotencyWindow How long after being stored an idempotency key refuses
 * repeats.
 * @param spool The spool of store-and-forward.
 * @param bulk Bulk ingest.
 * @param receive The limits of receiving.
 * @param history The limits of reading history.
 * @param durable How durable listeners run.
 * @param cluster How this instance stays a member.
 * @param retention How much the log keeps.
 * @param memory The limits of the memory store.
 * @param jetstream The servers of the JetStream store.
 * @param schema The schema that holds the log.
 * @param datasource A database other than the application's, or a direct way to it.
 * @param startup What to do when the database is away at start-up.
 * @param listen Whether to use LISTEN to hear of new messages before the next poll.
 */
@ConfigurationProperties("fastbus")
public record FastbusProperties(@DefaultValue("true") boolean enabled, @DefaultValue("postgres") Store store,
		@Nullable String movingFrom, @DefaultValue("retry") DeliveryMode mode, @DefaultValue List<Channel> channels,
		@DefaultValue Batch batch, @DefaultValue Queue queue, @DefaultValue Retry retry,
		@Nullable DataSize maxMessageSize, @DefaultValue("10s") Duration writeTimeout,
		@DefaultValue("20s") Duration shutdownTimeout, @DefaultValue("250ms") Duration pollInterval,
		@DefaultValue("10m") Duration idempotencyWindow, @DefaultValue Spool spool, @DefaultValue Bulk bulk,
		@DefaultValue Receive receive, @DefaultValue History history, @DefaultValue Durable durable,
		@DefaultValue Cluster cluster, @DefaultValue Retention retention, @DefaultValue Memory memory,
		@DefaultValue JetStream jetstream, @DefaultValue LogSchema schema, @DefaultValue Datasource datasource,
		@DefaultValue Startup startup, @DefaultValue("auto") ListenMode listen) {

	public FastbusProperties {
		movingFrom = PropertyChecks.tidy(movingFrom);
		PropertyChecks.check(enabled, "enabled", false,
				"To turn fastbus off, spell it 'false'. A named bus cannot be turned off.");
	}

	void applyTo(BusBuilder bus) {
		bus.set(BusSetting.MODE, this.mode)
			.set(BusSetting.WRITE_TIMEOUT, this.writeTimeout)
			.set(BusSetting.SHUTDOWN_TIMEOUT, this.shutdownTimeout)
			.set(BusSetting.POLL_INTERVAL, this.pollInterval)
			.set(BusSetting.IDEMPOTENCY_WINDOW, this.idempotencyWindow);
		if (this.maxMessageSize != null) {
			bus.set(BusSetting.MAX_MESSAGE_SIZE, this.maxMessageSize.toBytes());
		}
		this.channels.forEach((channel) -> bus.channel(channel.pattern(), channel.mode()));
		this.batch.applyTo(bus);
		this.queue.applyTo(bus);
		this.retry.applyTo(bus);
		this.spool.applyTo(bus);
		this.bulk.applyTo(bus);
		this.receive.applyTo(bus);
		this.history.applyTo(bus);
		this.durable.applyTo(bus);
		bus.set(BusSetting.CLUSTER_LEASE, this.cluster.lease());
		this.retention.applyTo(bus);
	}

	/**
	 * Where messages are stored.
	 */
	public enum Store {

		/** In PostgreSQL. */
		POSTGRES,

		/** In MySQL or MariaDB. It needs the module fastbus-mysql. */
		MYSQL,

		/** On NATS JetStream. It needs the module fastbus-jetstream. */
		JETSTREAM,

		/** In this process's memory, for tests. */
		MEMORY

	}

	/**
	 * A mode for some channels.
	 *
	 * @param pattern Channel pattern, in which * matches one segment and a final ** the
	 * rest.
	 * @param mode Mode of the matching channels.
	 */
	public record Channel(@Nullable String pattern, @Nullable DeliveryMode mode) {

		public Channel {
			pattern = PropertyChecks.tidy(pattern);
		}

	}

	/**
	 * How this instance stays a member.
	 *
	 * @param lease How long an instance that has fallen silent stays a member.
	 */
	public record Cluster(@DefaultValue("10s") Duration lease) {
	}

	/**
	 * How much goes into one write.
	 *
	 * @param maxMessages Most messages in a batch. A larger unit is still written whole.
	 * @param maxSize Most bytes in a batch. A larger unit is still written whole.
	 * @param linger How long a batch that is not full waits for more. With none, a batch
	 * is whatever queued during the last write.
	 */
	public record Batch(@DefaultValue("8000") int maxMessages, @DefaultValue("1MB") DataSize maxSize,
			@DefaultValue("0ms") Duration linger) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.BATCH_MAX_MESSAGES, this.maxMessages)
				.set(BusSetting.BATCH_MAX_SIZE, this.maxSize.toBytes())
				.set(BusSetting.BATCH_LINGER, this.linger);
		}

	}

	/**
	 * How much each mode may hold.
	 *
	 * @param maxMessages Most messages per mode, counting the batch in flight.
	 * @param maxSize Most bytes per mode, counting the batch in flight.
	 * @param maxWait How long a broadcast waits for room before it is rejected.
	 */
	public record Queue(@DefaultValue("100000") int maxMessages, @DefaultValue("64MB") DataSize maxSize,
			@DefaultValue("5s") Duration maxWait) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.QUEUE_MAX_MESSAGES, this.maxMessages)
				.set(BusSetting.QUEUE_MAX_SIZE, this.maxSize.toBytes())
				.set(BusSetting.QUEUE_MAX_WAIT, this.maxWait);
		}

	}

	/**
	 * Bounds on attempts in retry mode.
	 *
	 * @param maxAttempts Most attempts to store a message.
	 * @param timeout How long after acceptance the last attempt may start.
	 * @param initialBackoff Longest pause after the first failure. It doubles with each
	 * one.
	 * @param maxBackoff Longest pause between attempts.
	 */
	public record Retry(@DefaultValue("20") int maxAttempts, @DefaultValue("60s") Duration timeout,
			@DefaultValue("50ms") Duration initialBackoff, @DefaultValue("5s") Duration maxBackoff) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.RETRY_MAX_ATTEMPTS, this.maxAttempts)
				.set(BusSetting.RETRY_TIMEOUT, this.timeout)
				.set(BusSetting.RETRY_INITIAL_BACKOFF, this.initialBackoff)
				.set(BusSetting.RETRY_MAX_BACKOFF, this.maxBackoff);
		}

	}

	/**
	 * The spool of {@code store-and-forward}.
	 *
	 * @param directory Directory of the spool, on a disk that outlives the process.
	 * Setting it makes store-and-forward available.
	 * @param maxSize Most bytes that one process keeps in the spool.
	 * @param fsync When the spool is forced to the disk, so that it survives a power cut.
	 * @param fsyncInterval How often the spool is forced to the disk when fsync is
	 * periodic.
	 * @param scanInterval How often to look for slots that dead processes left.
	 */
	public record Spool(@Nullable String directory, @DefaultValue("1GB") DataSize maxSize,
			@DefaultValue("periodic") Fsync fsync, @DefaultValue("1s") Duration fsyncInterval,
			@DefaultValue("2s") Duration scanInterval) {

		public Spool {
			PropertyChecks.check(directory == null || !directory.isBlank(), "spool.directory", directory,
					"It must name a directory. To have no spool, leave it out.");
			// Stripping it would leave behind the spool that an earlier run wrote there.
			PropertyChecks.check(directory == null || directory.equals(directory.strip()), "spool.directory", directory,
					"It must not start or end with white space. If the directory's name does, add a slash.");
		}

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.SPOOL_MAX_SIZE, this.maxSize.toBytes())
				.set(BusSetting.SPOOL_FSYNC, this.fsync)
				.set(BusSetting.SPOOL_FSYNC_INTERVAL, this.fsyncInterval)
				.set(BusSetting.SPOOL_SCAN_INTERVAL, this.scanInterval);
			if (this.directory != null) {
				bus.set(BusSetting.SPOOL_DIRECTORY, toPath(this.directory));
			}
		}

		private static Path toPath(String directory) {
			try {
				return Path.of(directory);
			}
			catch (InvalidPathException ex) {
				throw new InvalidSettingException(BusSetting.SPOOL_DIRECTORY.name(), directory, ex.getReason() + ".");
			}
		}

	}

	/**
	 * Bulk ingest.
	 *
	 * @param maxOpen Most bulks open at once. Each has a thread and a queue of its own.
	 */
	public record Bulk(@DefaultValue("16") int maxOpen) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.BULK_MAX_OPEN, this.maxOpen);
		}

	}

	/**
	 * The limits of receiving.
	 *
	 * @param maxThreads Most handlers that run at once. Threads are started only as
	 * handlers block, and idle subscriptions need none.
	 * @param bufferSize Heap for recent batches, shared by all subscriptions.
	 * Subscriptions that read the table share as much again.
	 */
	public record Receive(@DefaultValue("256") int maxThreads, @DefaultValue("16MB") DataSize bufferSize) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.RECEIVE_MAX_THREADS, this.maxThreads)
				.set(BusSetting.RECEIVE_BUFFER_SIZE, this.bufferSize.toBytes());
		}

	}

	/**
	 * The limits of reading history.
	 *
	 * @param readTimeout Limit for one query, including getting a connection.
	 * @param retryTimeout How long a query that fails is tried again. Each query of a
	 * replay has this long. Zero means one attempt.
	 * @param maxLatestSize Most payload and header bytes in one answer about latest
	 * messages.
	 */
	public record History(@DefaultValue("10s") Duration readTimeout, @DefaultValue("30s") Duration retryTimeout,
			@DefaultValue("64MB") DataSize maxLatestSize) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.HISTORY_READ_TIMEOUT, this.readTimeout)
				.set(BusSetting.HISTORY_RETRY_TIMEOUT, this.retryTimeout)
				.set(BusSetting.HISTORY_MAX_LATEST_SIZE, this.maxLatestSize.toBytes());
		}

	}

	/**
	 * How durable listeners run.
	 *
	 * @param lease How long an instance that has gone silent keeps a listener before
	 * another takes over.
	 * @param maxAttempts Most calls for one message or gap.
	 * @param initialBackoff Longest pause after the first failure. It doubles with each
	 * one.
	 * @param maxBackoff Longest pause between attempts.
	 * @param onFailure What to do when the last attempt fails.
	 * @param maxDeadLetters Most dead letters of one listener. With that many it stops
	 * instead of setting another message aside.
	 * @param maxCrashes How many owners may crash or be cut off at one position before
	 * the listener stops there.
	 * @param listeners Settings for single listeners, by name.
	 */
	public record Durable(@DefaultValue("10s") Duration lease, @DefaultValue("10") int maxAttempts,
			@DefaultValue("100ms") Duration initialBackoff, @DefaultValue("30s") Duration maxBackoff,
			@DefaultValue("stop") OnFailure onFailure, @DefaultValue("1000") int maxDeadLetters,
			@DefaultValue("5") int maxCrashes, @DefaultValue Map<String, Listener> listeners) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.DURABLE_LEASE, this.lease)
				.set(BusSetting.DURABLE_MAX_ATTEMPTS, this.maxAttempts)
				.set(BusSetting.DURABLE_INITIAL_BACKOFF, this.initialBackoff)
				.set(BusSetting.DURABLE_MAX_BACKOFF, this.maxBackoff)
				.set(BusSetting.DURABLE_ON_FAILURE, this.onFailure)
				.set(BusSetting.DURABLE_MAX_DEAD_LETTERS, this.maxDeadLetters)
				.set(BusSetting.DURABLE_MAX_CRASHES, this.maxCrashes);
			this.listeners.forEach((name, listener) -> listener.applyTo(bus, name));
		}

	}

	/**
	 * Settings for one listener.
	 *
	 * @param maxAttempts Most calls for one message or gap.
	 * @param onFailure What to do when the last attempt fails.
	 */
	public record Listener(@Nullable Integer maxAttempts, @Nullable OnFailure onFailure) {

		void applyTo(BusBuilder bus, String name) {
			if (this.maxAttempts != null) {
				bus.set(BusSetting.maxAttemptsOf(name), this.maxAttempts);
			}
			if (this.onFailure != null) {
				bus.set(BusSetting.onFailureOf(name), this.onFailure);
			}
		}

	}

	/**
	 * How much the log keeps. Limits are stored with the bus, and an instance that sets
	 * none follows what is stored.
	 *
	 * @param maxAge How long a message is kept, or none for any time.
	 * @param maxSize How much the log may hold before its oldest messages are removed, or
	 * none. No limit by default.
	 * @param keepUnhandled Whether max-age spares what a durable listener has yet to
	 * handle. Off by default.
	 * @param trimInterval Longest pause between automatic trims.
	 * @param automatic Whether this instance trims in the background. If none does, call
	 * BroadcastRetention.trim().
	 */
	public record Retention(@Nullable Duration maxAge, @Nullable DataSize maxSize, @Nullable Boolean keepUnhandled,
			@DefaultValue("1m") Duration trimInterval, @DefaultValue("true") boolean automatic) {

		void applyTo(BusBuilder bus) {
			bus.set(BusSetting.RETENTION_TRIM_INTERVAL, this.trimInterval)
				.set(BusSetting.RETENTION_AUTOMATIC, this.automatic);
			if (this.keepUnhandled != null) {
				bus.set(BusSetting.RETENTION_KEEP_UNHANDLED, this.keepUnhandled);
			}
			if (this.maxAge != null) {
				bus.set(BusSetting.RETENTION_MAX_AGE, this.maxAge);
			}
			if (this.maxSize != null) {
				bus.set(BusSetting.RETENTION_MAX_SIZE, this.maxSize.toBytes());
			}
		}

	}

	/**
	 * The limits of the memory store.
	 *
	 * @param maxSize Size past which the memory store trims its oldest messages.
	 * @param awaitTimeout Longest wait of a TestBus method.
	 */
	public record Memory(@DefaultValue("64MB") DataSize maxSize, @DefaultValue("10s") Duration awaitTimeout) {

		public Memory {
			PropertyChecks.positive("memory.await-timeout", awaitTimeout);
		}

	}

	/**
	 * The servers of the JetStream store, and the way in.
	 *
	 * @param servers Addresses of all NATS servers to use, such as nats://host:4222.
	 * @param username Login user.
	 * @param password Login password.
	 * @param token Login token, instead of a user.
	 * @param credentials Location of a NATS credentials file, instead of a user.
	 * @param ssl How connections are encrypted.
	 */
	public record JetStream(@DefaultValue List<String> servers, @Nullable String username, @Nullable String password,
			@Nullable String token, @Nullable String credentials, @DefaultValue Ssl ssl) {

		public JetStream {
			servers = PropertyChecks.tidy(servers);
			username = PropertyChecks.tidy(username);
			password = (password == null || password.isEmpty()) ? null : password;
			token = PropertyChecks.tidy(token);
			credentials = PropertyChecks.tidy(credentials);
		}

		@Override
		public String toString() {
			return "JetStream[username=" + this.username + "]";
		}

		/**
		 * How connections are encrypted.
		 *
		 * @param enabled Whether to use TLS. On if a bundle is named.
		 * @param bundle Name of the SSL bundle to use.
		 */
		public record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {

			public Ssl {
				bundle = PropertyChecks.tidy(bundle);
			}

		}

	}

	/**
	 * The schema that holds the log.
	 *
	 * @param name Name of the schema. Applications that share it share one bus.
	 * @param mode What start-up does about the schema.
	 */
	public record LogSchema(@DefaultValue("fastbus_log") String name, @DefaultValue("migrate") SchemaMode mode) {

		public LogSchema {
			name = name.strip();
			// Taking the default for an empty name could join somebody else's bus.
			PropertyChecks.check(!name.isEmpty(), "schema.name", name, "It must not be empty.");
		}

	}

	/**
	 * Connection settings that take the place of the application's.
	 *
	 * @param url JDBC URL of the database. Defaults to the application's.
	 * @param username Login user. Defaults to the application's.
	 * @param password Login password. Defaults to the application's, unless a username is
	 * set.
	 * @param properties Properties for the JDBC driver, such as sslmode.
	 */
	public record Datasource(@Nullable String url, @Nullable String username, @Nullable String password,
			@DefaultValue Map<String, String> properties) {

		public Datasource {
			url = PropertyChecks.tidy(url);
			username = PropertyChecks.tidy(username);
			password = (password == null || password.isEmpty()) ? null : password;
		}

		boolean isSet() {
			return this.url != null || this.username != null || this.password != null || !this.properties.isEmpty();
		}

		@Override
		public String toString() {
			return "Datasource[username=" + this.username + "]";
		}

	}

	/**
	 * What to do when the database is away at start-up.
	 *
	 * @param mode Whether to fail, to wait, or to start and connect in the background.
	 * @param timeout Longest time for reaching the database and migrating the schema.
	 */
	public record Startup(@DefaultValue("fail") StartupMode mode, @DefaultValue("1m") Duration timeout) {
	}

}
