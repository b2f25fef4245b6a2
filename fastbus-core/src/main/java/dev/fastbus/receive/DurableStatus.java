package dev.fastbus.receive;

import dev.fastbus.Position;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * What this instance knows of a durable listener that it offers to run.
 *
 * @param name its name
 * @param pattern its pattern
 * @param state its state here
 * @param position its saved position when last seen
 * @param lastFailure the last call that threw here, named without the exception's message
 * @param deadLetters how many dead letters it had when last seen
 */
public record DurableStatus(String name, String pattern, State state, Position position,
		@Nullable LastFailure lastFailure, int deadLetters) {

	/**
	 * The state of a durable listener on one instance.
	 */
	public enum State {

		/** This instance owns none of its partitions. */
		STANDBY,

		/** It runs here. */
		ACTIVE,

		/** It runs here, and is retrying a call that threw. */
		RETRYING,

		/** It gave up on an entry here, and no instance has passed that since. */
		STOPPED,

		/** An operator has paused it. */
		PAUSED,

		/** It was deleted while this instance offered to run it. */
		DELETED

	}

}
