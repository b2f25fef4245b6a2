package dev.fastbus.spool;

import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.store.LogIdentity;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * What this process knows of the bus that it sends to: its address from the start, and
 * its id once it has answered.
 */
final class Destination {

	private final LogIdentity log;

	private final @Nullable String address;

	private final FailureTracker failures = new FailureTracker("Asking which bus the spool is forwarded to");

	private final CountDownLatch answered = new CountDownLatch(1);

	private volatile @Nullable String id;

	Destination(LogIdentity log) {
		this.log = log;
		this.address = log.address();
	}

	void ask(Deadline deadline) {
		this.id = this.log.id(deadline);
		this.answered.countDown();
	}

	@Nullable String id() {
		return this.id;
	}

	boolean awaitId(Deadline deadline) throws InterruptedException {
		return this.id != null || this.answered.await(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
	}

	@Nullable String address() {
		return this.address;
	}

	/**
	 * Compares ids where both are known, and otherwise addresses.
	 */
	boolean matches(Label label) {
		String id = this.id;
		return (id != null && label.id() != null) ? id.equals(label.id())
				: this.address != null && Objects.equals(this.address, label.address());
	}

	FailureTracker failures() {
		return this.failures;
	}

	/**
	 * Returns why the id is still unknown, if it is and an attempt has failed.
	 */
	@Nullable LastFailure lastFailure() {
		return (this.id == null) ? this.failures.last() : null;
	}

}
