package dev.fastbus.postgres;

import java.sql.SQLException;

import org.jspecify.annotations.Nullable;

/**
 * What to do with a borrowed session.
 *
 * @param <T> the result
 */
@FunctionalInterface
interface Work<T extends @Nullable Object> {

	T run(Session session) throws SQLException;

}
