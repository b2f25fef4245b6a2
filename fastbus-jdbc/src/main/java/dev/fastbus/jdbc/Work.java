package dev.fastbus.jdbc;

import java.sql.SQLException;

import org.jspecify.annotations.Nullable;

/**
 * What to do with a borrowed session.
 *
 * @param <S> the session
 * @param <T> the result
 */
@FunctionalInterface
public interface Work<S, T extends @Nullable Object> {

	T run(S session) throws SQLException;

}
