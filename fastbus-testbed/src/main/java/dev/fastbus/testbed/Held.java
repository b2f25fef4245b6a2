package dev.fastbus.testbed;

import java.util.concurrent.CompletableFuture;

/**
 * A statement that is still on its way to the server after its client has lost the link.
 * {@link #await()} waits for its capture.
 */
public final class Held extends Fault {

	private final CompletableFuture<Boolean> released = new CompletableFuture<>();

	private final CompletableFuture<Boolean> answered = new CompletableFuture<>();

	Held(String marker) {
		super(marker);
	}

	/**
	 * Waits for the capture, delivers the statement on its old server connection, and
	 * waits for the server's answer, which may be an error. Throws if that connection has
	 * ended.
	 */
	public void release() {
		await();
		this.released.complete(true);
		Waits.get("the answer to a held statement", this.answered, Waits.LIMIT);
	}

	CompletableFuture<Boolean> released() {
		return this.released;
	}

	void answer() {
		this.answered.complete(true);
	}

	@Override
	void fail(Throwable cause) {
		super.fail(cause);
		this.answered.completeExceptionally(cause);
		this.released.complete(false);
	}

}
