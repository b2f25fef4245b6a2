package dev.fastbus.autoconfigure;

import java.util.List;

import org.jspecify.annotations.Nullable;

import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.util.ClassUtils;

/**
 * Declares what the MySQL store reaches by name: the migrations, the drivers that it
 * looks for, and the socket factories that they create.
 */
final class MySqlRuntimeHints implements RuntimeHintsRegistrar {

	@Override
	public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
		if (!ClassUtils.isPresent("dev.fastbus.mysql.MySqlStore", classLoader)) {
			return;
		}
		hints.resources().registerPattern("dev/fastbus/mysql/migration/*.sql");
		for (String type : List.of("dev.fastbus.mysql.MySqlStore", "dev.fastbus.mysql.DriverConnectionSource",
				"org.mariadb.jdbc.Connection", "com.mysql.cj.jdbc.JdbcConnection")) {
			hints.reflection().registerType(TypeReference.of(type));
		}
		for (String factory : List.of("MariaDbSocketFactory", "ConnectorJSocketFactory")) {
			hints.reflection()
				.registerType(TypeReference.of("dev.fastbus.mysql." + factory),
						MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS);
		}
	}

}
