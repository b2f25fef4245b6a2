package dev.fastbus.jdbc;

import java.util.Optional;

import dev.fastbus.store.Staging;
import dev.fastbus.store.Store;

/**
 * A store in a SQL database, which the application's own transactions may be on.
 */
public interface JdbcStore extends Store {

	/**
	 * Returns what {@link #staging()} does, with its operations on callers' connections.
	 * @return the staged messages
	 */
	JdbcStaging jdbcStaging();

	JdbcPositions jdbcPositions();

	@Override
	default Optional<Staging> staging() {
		return Optional.of(jdbcStaging());
	}

}
