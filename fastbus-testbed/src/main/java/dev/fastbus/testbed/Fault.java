package dev.fastbus.testbed;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A one-shot fault that a {@link FaultProxy} applies to the next statement containing a
 * marker.
 */
public sealed class Fault permits Held {

	private final String marker;

	private final CompletableFuture<Boolean> happened = new CompletableFuture<>();

	Fault(String marker) {
		this.marker = marker;
	}

	/** Waits up to a minute for the fault, and throws if it doesn't happen. */
	public void await() {
		await(Waits.LIMIT);
	}

	/** Waits for the fault, and throws if it doesn't happen in time. */
	public void await(Duration timeout) {
		Waits.get("a fault on a statement containing '" + this.marker + "'", this.happened, timeout);
	}

	public boolean hasHappened() {
		return this.happened.isDone() && !this.happened.isCompletedExceptionally();
	}

	boolean matches(List<String> statements) {
		return statements.stream().anyMatch((sql) -> sql.contains(this.marker));
	}

	void complete() {
		this.happened.complete(true);
	}

	void fail(Throwable cause) {
		this.happened.completeExceptionally(cause);
	}

}
