package dev.fastbus;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Calls a {@code void} method of a singleton bean, on every instance, for each matching
 * message stored since the instance started. Calls are serial and in log order. An
 * exception is logged and counted, and delivery goes on. So is an undecodable payload,
 * which is a {@link Gap} as well.
 * <p>
 * The method takes one of:
 * <ul>
 * <li>the payload, as {@code String}, {@code byte[]} or any type to read from JSON;
 * <li>a {@link ReceivedMessage};
 * <li>the payload and a {@link ReceivedMessage};
 * <li>a {@link Gap}.
 * </ul>
 * A gap method shares one subscription with the methods of its bean whose patterns its
 * own covers, so it is called before their next message. Without one, gaps are logged at
 * WARN.
 */
@Target({ ElementType.METHOD, ElementType.ANNOTATION_TYPE })
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface BroadcastListener {

	/**
	 * The channels to listen to. A whole segment {@code *} matches one segment and a
	 * final {@code **} matches any number. <code>${...}</code> placeholders are resolved.
	 * @return the pattern
	 */
	String value();

	/**
	 * Makes the listener durable under this name. It then runs on one instance at a time,
	 * resumes where it left off, and has a call that throws retried. The very first time
	 * it starts as a plain listener does. It must not be {@code @Async}. Placeholders are
	 * resolved.
	 * @return a name that is unique among the applications on the bus, or none
	 * @see DurableListeners
	 */
	String durable() default "";

	/**
	 * The bus to listen to. A gap method covers only the methods on its own bus.
	 * Placeholders are resolved.
	 * @return a name under {@code fastbus.buses}, or that of the default bus
	 * @since 0.2.0
	 */
	String bus() default Bus.DEFAULT_NAME;

}
