package dev.fastbus.store;

import dev.fastbus.support.Ids;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Tells one log from another. Both values are single lines that hold no secret.
 */
public interface LogIdentity {

	/**
	 * Asks the log who it is.
	 * @param deadline when to give up
	 * @return an id that is the same by whichever route the log is reached
	 * @throws LogException if the log can't be asked
	 */
	String id(Deadline deadline);

	/**
	 * Says where this process looks for the log, without asking it.
	 * @return a value that equally configured processes share, or {@code null} if the
	 * configuration doesn't show it
	 */
	@Nullable String address();

	/**
	 * Makes an identity for a log that ends with this process.
	 * @return one that nothing else has
	 */
	static LogIdentity random() {
		String id = Ids.fresh().toString();
		return new LogIdentity() {

			@Override
			public String id(Deadline deadline) {
				return id;
			}

			@Override
			public @Nullable String address() {
				return null;
			}

		};
	}

}
