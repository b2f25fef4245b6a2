package dev.fastbus.receive;

import dev.fastbus.ReceivedMessage;

/**
 * Runs around each call that hands a message to a handler or listener, for tracing.
 */
@FunctionalInterface
public interface HandlerDecorator {

	/**
	 * Makes the call, exactly once and on this thread, and lets its exception through.
	 * @param subscription the name of the subscription or listener
	 * @param message the message
	 * @param call calls the handler
	 */
	void around(String subscription, ReceivedMessage message, Runnable call);

}
