package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.Wrapper;

import org.jspecify.annotations.Nullable;

import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/**
 * Declares what this package reaches by name: the migrations, the view of a connection
 * that they run on, and the socket factory that the driver creates.
 */
final class PostgresRuntimeHints implements RuntimeHintsRegistrar {

	@Override
	public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
		hints.resources().registerPattern(Migrations.LOCATION + "/*.sql");
		hints.proxies().registerJdkProxy(Connection.class);
		hints.reflection()
			.registerType(Connection.class, MemberCategory.INVOKE_PUBLIC_METHODS)
			.registerType(Wrapper.class, MemberCategory.INVOKE_PUBLIC_METHODS)
			.registerType(CapturingSocketFactory.class, MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS);
	}

}
