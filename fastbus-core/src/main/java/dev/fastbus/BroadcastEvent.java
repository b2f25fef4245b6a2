package dev.fastbus;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a type whose instances, given to Spring's {@code ApplicationEventPublisher},
 * reach their {@code @EventListener} and {@code @TransactionalEventListener} methods once
 * on every instance of the application. Here an event goes as Spring does it. Elsewhere
 * it comes after the commit, as if published in a transaction that commits.
 * <p>
 * What those methods publish in turn stays on their instance, since every instance runs
 * them. An instance that may have missed events gets a {@link Gap} as an event.
 * <p>
 * The type must be in the auto-configuration packages, and JSON must be able to carry it.
 *
 * @since 0.2.0
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface BroadcastEvent {

	/**
	 * The channel of the default bus that carries this type and no other. It stands for
	 * the type, so the class can be renamed.
	 * @return the channel
	 */
	String value();

}
