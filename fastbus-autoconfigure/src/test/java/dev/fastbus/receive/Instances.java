package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.Receipt;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * A database and the instances on it, all closed after each test.
 */
public final class Instances implements AfterEachCallback {

	private final List<AutoCloseable> opened = new ArrayList<>();

	private TestDatabase database;

	private int port;

	public TestDatabase database() {
		if (this.database == null) {
			on(PostgresServer.shared());
		}
		return this.database;
	}

	public void on(PostgresServer server) {
		this.database = closing(TestLogs.migrated(server));
		this.port = server.port();
	}

	/** Connects later instances through a pooler. */
	public void through(int port) {
		database();
		this.port = port;
	}

	public void throughPgBouncer() {
		assumeTrue(PgBouncer.isInstalled(), "pgbouncer is not installed, so working through it is untested");
		database();
		through(closing(PgBouncer.start(PostgresServer.shared())).port());
	}

	public int port() {
		database();
		return this.port;
	}

	public <T extends AutoCloseable> T closing(T resource) {
		this.opened.add(0, resource);
		return resource;
	}

	public TestInstance start(String... properties) {
		return start((builder) -> builder.with(properties));
	}

	public TestInstance start(UnaryOperator<TestInstance.Builder> setup) {
		return start(port(), setup);
	}

	public TestInstance start(int port, UnaryOperator<TestInstance.Builder> setup) {
		return closing(setup
			.apply(TestInstance.on(database(), port)
				.with("spring.datasource.hikari.data-source-properties.prepareThreshold=0",
						"fastbus.poll-interval=50ms", "fastbus.shutdown-timeout=5s"))
			.start());
	}

	/** Stores each text as a batch of its own, and returns the position of the last. */
	public static Position send(TestInstance instance, String channel, String... texts) {
		Position position = null;
		for (String text : texts) {
			position = stored(instance.broadcaster().broadcast(channel, text));
		}
		return position;
	}

	/** Stores the texts as one batch, and returns the position of the first. */
	public static Position sendAll(TestInstance instance, String channel, List<String> texts) {
		return stored(instance.broadcaster()
			.broadcastAll(texts.stream().map((text) -> OutgoingMessage.of(channel, text)).toList()));
	}

	public static Position stored(Receipt receipt) {
		Outcome outcome = receipt.await(TIMEOUT);
		assertThat(outcome).isInstanceOf(Outcome.Stored.class);
		return ((Outcome.Stored) outcome).position();
	}

	public static void trimThrough(TestInstance instance, Position position) {
		LogTrimmer.Step step = instance.bus()
			.store()
			.trimmer()
			.trim(LogTrimmer.Limits.through(position.sequence()), Deadline.after(TIMEOUT));
		assertThat(step.entries()).isPositive();
	}

	public static void catchUp(Subscription subscription) {
		assertThat(subscription.awaitCaughtUp(TIMEOUT)).as("%s caught up", subscription).isTrue();
	}

	public static List<String> numbers(int from, int to) {
		return IntStream.range(from, to).mapToObj(Integer::toString).toList();
	}

	@Override
	public void afterEach(ExtensionContext context) throws Exception {
		for (AutoCloseable resource : this.opened) {
			resource.close();
		}
	}

}
