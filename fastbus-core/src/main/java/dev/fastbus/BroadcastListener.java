package dev.fastbus;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Calls a method of a singleton bean, on every instance, for each matching message stored
 * since the instance started. Calls are serial and in log order. An exception is logged
 * and counted, and delivery goes on. So is an undecodable payload, which is a {@link Gap}
 * as well.
 * <p>
 * The method takes one of:
 * <ul>
 * <li>the payload, as {@code String}, {@code byte[]} or any type to read from JSON;
 * <li>a {@link ReceivedMessage};
 * <li>the payload and a {@link ReceivedMessage};
 * <li>with a {@link #batchSize()}, a {@code List} of payloads or of messages;
 * <li>a {@link Gap}.
 * </ul>
 * A gap method shares one subscription with the methods of its bean whose patterns its
 * own covers, so it is called before their next message. Without one, gaps are logged at
 * WARN.
 * <p>
 * The method returns {@code void}, or a {@code Future}, {@code CompletionStage} or
 * {@code Publisher}. The call then lasts until that completes, and its failure counts as
 * thrown. A durable listener that returns one must not be {@link #transactional()}.
 */
@Target({ ElementType.METHOD, ElementType.ANNOTATION_TYPE })
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface BroadcastListener {

	/** The {@link #batchSize()} of a method that takes one message at a time. */
	int NO_BATCHES = Integer.MIN_VALUE;

	/**
	 * The channels to listen to. A whole segment {@code *} matches one segment and a
	 * final {@code **} matches any number. <code>${...}</code> placeholders are resolved.
	 * @return the pattern
	 */
	String value();

	/**
	 * Makes the listener durable under this name. Each message is then handled on one
	 * instance. It resumes where it left off, and has a call that throws retried. It must
	 * not be both {@code @Async} and {@code void}. Placeholders are resolved.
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

	/**
	 * Splits a {@link #durable()} listener by {@link ReceivedMessage#key() key}.
	 * Partitions run at the same time, spread evenly over the instances that declare the
	 * listener. One key's messages are handled one at a time, in log order. The instance
	 * that started last sets the number.
	 * @return from 1 to {@link DurableOptions#MAX_PARTITIONS}
	 * @since 0.2.0
	 */
	int partitions() default 1;

	/**
	 * Hands the method a {@code List} of up to this many waiting messages, as a
	 * {@link BatchHandler} gets them.
	 * @return from 1 to {@link BatchHandler#MAX_BATCH_SIZE}
	 * @since 0.2.0
	 */
	int batchSize() default NO_BATCHES;

	/**
	 * Whether a {@link #durable()} listener's calls run in a transaction that also saves
	 * its position. Without one a call holds no connection, and happens at least once.
	 * @return {@code false} for mail, HTTP and other slow work outside the database
	 * @since 0.2.0
	 */
	boolean transactional() default true;

	/**
	 * Where a {@link #durable()} listener begins the very first time.
	 * @return the start, which is ignored once the listener exists
	 * @since 0.2.0
	 */
	Start start() default Start.NOW;

	/**
	 * Where a new durable listener begins.
	 */
	enum Start {

		/** With the messages stored since this instance started. */
		NOW,

		/** With the oldest message that the log retains. */
		EARLIEST

	}

}
