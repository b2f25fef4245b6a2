package dev.fastbus.postgres;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.TestDatabase;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

/**
 * What the tests of misbehaving links share.
 */
final class LinkFixtures {

	private LinkFixtures() {
	}

	static LogException assertFails(Kind kind, ThrowingCallable call) {
		Throwable thrown = catchThrowable(call);
		assertThat(thrown).isInstanceOfSatisfying(LogException.class,
				(failure) -> assertThat(failure.kind()).as(failure.getMessage()).isEqualTo(kind));
		return (LogException) thrown;
	}

	/** Runs a call on a thread of its own. */
	static <T> CompletableFuture<T> inBackground(Supplier<T> call) {
		return CompletableFuture.supplyAsync(call, (task) -> new Thread(task).start());
	}

	/** Counts the database's sessions that meet a condition on pg_stat_activity. */
	static long sessions(TestDatabase database, String condition) {
		return database.queryLong("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
				+ "AND pid <> pg_backend_pid() AND " + condition);
	}

	static Deadline after(long millis) {
		return Deadline.after(Duration.ofMillis(millis));
	}

	static ConditionFactory await() {
		return Awaitility.await().atMost(Duration.ofSeconds(15)).pollInterval(Duration.ofMillis(20));
	}

}
