package dev.fastbus.test;

import java.time.Duration;
import java.util.List;

import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;

/**
 * A test's view of the bus: a bean that exists when {@code fastbus.store} is
 * {@code memory}. Waits last at most {@code fastbus.memory.await-timeout}, and then throw
 * a {@link FastbusException} that says what was still outstanding.
 */
public interface TestBus {

	/**
	 * Waits until everything broadcast so far has an outcome and every listener and
	 * subscription has handled it, along with whatever they broadcast in turn. A message
	 * that an open transaction holds is not waited for, nor is a durable listener that
	 * has stopped.
	 */
	void awaitDelivery();

	/**
	 * Like {@link #awaitDelivery()}, with another limit.
	 * @param timeout the longest wait
	 */
	void awaitDelivery(Duration timeout);

	/**
	 * Lists what was stored since the start or the last {@link #reset()}, even if the log
	 * has lost it since. Unless there is an outage, it first waits for what is queued.
	 * @param pattern a channel or a pattern, such as {@code **}
	 * @return the matching messages, in order
	 * @throws FastbusException if more than {@code fastbus.memory.max-size} was stored
	 */
	List<ReceivedMessage> sent(String pattern);

	/**
	 * Makes every call to the store fail at once, as when a database refuses connections.
	 */
	void startOutage();

	void endOutage();

	/**
	 * Empties the log and gives every subscription a {@link Gap.Reason#EXPIRED} gap. Like
	 * the other gaps, it follows everything broadcast so far, and has been handled when
	 * the call returns.
	 * @param missed the gap's count, from 1
	 */
	void provokeExpired(long missed);

	/**
	 * Gives the subscriptions that match a channel a
	 * {@link Gap.Reason#DISCARDED_BY_SENDER} gap.
	 * @param channel the channel of the message that was supposedly discarded
	 */
	void provokeDiscarded(String channel);

	/**
	 * Replaces the log with an empty one, whose sequences start again at 1, and gives
	 * every subscription a {@link Gap.Reason#LOG_RESET} gap.
	 */
	void provokeLogReset();

	/**
	 * Readies a shared application context for the next test: ends any outage, waits for
	 * delivery and empties {@link #sent}. The log and its subscriptions stay as they are.
	 */
	void reset();

}
