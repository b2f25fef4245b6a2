package dev.fastbus.benchmarks;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

import com.zaxxer.hikari.HikariDataSource;
import org.postgresql.jdbc.PgConnection;

import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.core.io.ClassPathResource;
import org.springframework.integration.jdbc.channel.PostgresChannelMessageTableSubscriber;
import org.springframework.integration.jdbc.channel.PostgresSubscribableChannel;
import org.springframework.integration.jdbc.store.JdbcChannelMessageStore;
import org.springframework.integration.jdbc.store.channel.PostgresChannelMessageStoreQueryProvider;
import org.springframework.messaging.support.GenericMessage;

/**
 * Spring Integration's {@link PostgresSubscribableChannel} with one sender and one
 * receiver, in messages received per second.
 */
final class SpringIntegrationPeer {

	// Its queue table is fastest when it is short.
	private static final int MAX_UNRECEIVED = 200;

	private static final String NOTIFY_TRIGGER = """
			CREATE OR REPLACE FUNCTION int_channel_message_notify_fct() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN
			    PERFORM pg_notify('int_channel_message_notify', NEW.region || ' ' || NEW.group_key);
			    RETURN NEW;
			END $$;
			CREATE OR REPLACE TRIGGER int_channel_message_notify_trg AFTER INSERT ON int_channel_message
			FOR EACH ROW EXECUTE FUNCTION int_channel_message_notify_fct()""";

	private SpringIntegrationPeer() {
	}

	static Rig.Measurement<Double> received(Workload workload) {
		return (database, length) -> {
			database.execute(new ClassPathResource("org/springframework/integration/jdbc/schema-postgresql.sql")
				.getContentAsString(StandardCharsets.UTF_8));
			database.execute(NOTIFY_TRIGGER);
			PostgresChannelMessageTableSubscriber subscriber = new PostgresChannelMessageTableSubscriber(
					() -> database.connect().unwrap(PgConnection.class));
			ExecutorService dispatcher = Executors.newSingleThreadExecutor();
			try (HikariDataSource pool = new HikariDataSource()) {
				pool.setDataSource(database.dataSource());
				pool.setMaximumPoolSize(2);
				PostgresSubscribableChannel channel = channel(pool, subscriber, dispatcher);
				subscriber.start();
				try {
					return measure(channel, workload, length);
				}
				finally {
					subscriber.stop();
					dispatcher.shutdown();
					dispatcher.awaitTermination(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
				}
			}
		};
	}

	private static PostgresSubscribableChannel channel(HikariDataSource pool,
			PostgresChannelMessageTableSubscriber subscriber, ExecutorService dispatcher) {
		JdbcChannelMessageStore store = new JdbcChannelMessageStore(pool);
		store.setChannelMessageStoreQueryProvider(new PostgresChannelMessageStoreQueryProvider());
		store.afterPropertiesSet();
		PostgresSubscribableChannel channel = new PostgresSubscribableChannel(store, "bus", subscriber);
		channel.setDispatcherExecutor(dispatcher);
		channel.setBeanFactory(new DefaultListableBeanFactory());
		channel.setBeanName("bus");
		channel.afterPropertiesSet();
		return channel;
	}

	private static double measure(PostgresSubscribableChannel channel, Workload workload, Duration length)
			throws Exception {
		Semaphore room = new Semaphore(MAX_UNRECEIVED);
		AtomicLong received = new AtomicLong();
		channel.subscribe((message) -> {
			received.incrementAndGet();
			room.release();
		});
		Run run = new Run(length);
		long sent = 0;
		for (; run.goesOn() && room.tryAcquire(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS); sent++) {
			channel.send(new GenericMessage<>(workload.payload(sent)));
		}
		if (!room.tryAcquire(MAX_UNRECEIVED, Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
			throw new IllegalStateException("Only " + received + " of " + sent + " messages arrived");
		}
		return run.rate(sent, received::get);
	}

}
