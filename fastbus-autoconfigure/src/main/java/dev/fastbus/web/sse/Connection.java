package dev.fastbus.web.sse;

import java.io.IOException;
import java.time.Duration;

/**
 * One open response, which any thread may write to or end without waiting for the client.
 */
interface Connection {

	/**
	 * Begins to send, and to tell the listener.
	 * @param opening what the client gets whatever happens next
	 * @throws IOException if the client has gone
	 */
	void start(Opening opening) throws IOException;

	/**
	 * Changes what is to be sent, in one step with respect to every other change, and
	 * sends what it can. Does nothing once the connection is ending.
	 * @param change adds to the buffer
	 */
	void update(Change change);

	/**
	 * Drops what is unsent, and ends the response.
	 */
	void end();

	void endIfStalledFor(Duration time);

	/**
	 * Ends the response now, so that a shutdown has nothing to wait for.
	 */
	void close();

	/**
	 * The events that the server has not taken yet.
	 */
	interface Buffer {

		void add(Event event);

		/** Returns the unsent bytes. */
		long size();

		boolean isDrained();

	}

	/**
	 * A change made under the connection's lock.
	 */
	interface Change {

		void apply(Buffer buffer);

	}

	/**
	 * Hears of a connection's progress, outside its lock.
	 */
	interface Listener {

		/** Everything has been sent. */
		void drained();

		/** Nothing more will be sent. May be repeated, and may block briefly. */
		void ending();

		/** The response is complete. */
		void closed();

	}

	/**
	 * Turns a response into a connection.
	 */
	interface Factory {

		Connection connect(Listener listener) throws IOException;

	}

}
