package dev.fastbus.testbed;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import org.junit.jupiter.api.condition.EnabledIf;

/**
 * Skips tests, with a message, where {@code nats-server} is not installed.
 */
@Target({ ElementType.TYPE, ElementType.METHOD })
@Retention(RetentionPolicy.RUNTIME)
@EnabledIf(value = "dev.fastbus.testbed.NatsServer#isInstalled", disabledReason = NatsServer.MISSING)
public @interface RequiresNats {

}
