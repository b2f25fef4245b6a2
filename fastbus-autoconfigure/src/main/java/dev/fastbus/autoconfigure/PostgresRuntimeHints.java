package dev.fastbus.autoconfigure;

import java.sql.Connection;
import java.sql.Wrapper;

import dev.fastbus.postgres.CapturingSocketFactory;
import org.jspecify.annotations.Nullable;

import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/**
 * Declares what the PostgreSQL store reaches by name: the migrations, the view of a
 * connection that they run on, and the socket factory that the driver creates.
 */
final class PostgresRuntimeHints implements RuntimeHintsRegistrar {

	@Override
	public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
		hints.resources().registerPattern("dev/fastbus/postgres/migration/*.sql");
		hints.proxies().registerJdkProxy(Connection.class);
		hints.reflection()
			.registerType(Connection.class, MemberCategory.INVOKE_PUBLIC_METHODS)
			.registerType(Wrapper.class, MemberCategory.INVOKE_PUBLIC_METHODS)
			.registerType(CapturingSocketFactory.class, MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS);
	}

}
