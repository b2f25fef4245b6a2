package dev.fastbus;

/**
 * Told of every message that is discarded or in doubt, in every mode. Declare any number
 * as beans; without one, failures are logged.
 * <p>
 * Handlers are called in turn on a thread of their own, and may block, broadcast or flush
 * without delaying writes. An exception is logged and the next handler is still called.
 */
@FunctionalInterface
public interface BroadcastErrorHandler {

	void handle(BroadcastFailure failure);

}
