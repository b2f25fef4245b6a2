package dev.fastbus.testbed;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import org.junit.jupiter.api.condition.EnabledIf;

/**
 * Skips a test, with a message, where neither MariaDB nor MySQL is installed.
 */
@Inherited
@Target({ ElementType.TYPE, ElementType.METHOD })
@Retention(RetentionPolicy.RUNTIME)
@EnabledIf(value = "dev.fastbus.testbed.MySqlServer#isInstalled", disabledReason = MySqlServer.MISSING)
public @interface RequiresMySql {

}
