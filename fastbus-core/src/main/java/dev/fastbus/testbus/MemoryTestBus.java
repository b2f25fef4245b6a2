package dev.fastbus.testbus;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.memory.SentMessages;
import dev.fastbus.receive.MessageFactory;
import dev.fastbus.store.Append;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Arguments;
import dev.fastbus.support.Deadline;
import dev.fastbus.test.TestBus;

/**
 * Provokes faults in the log itself, so that the real receiver finds and reports them.
 */
public final class MemoryTestBus implements TestBus {

	private final MemoryLog log;

	private final SentMessages sent;

	private final Deliveries deliveries;

	private final MessageFactory factory;

	private final Duration timeout;

	/**
	 * Creates the view of a bus.
	 * @param bus a bus on a {@link MemoryStore}
	 * @param timeout the longest wait
	 */
	public MemoryTestBus(DefaultBus bus, Duration timeout) {
		MemoryStore store = (MemoryStore) bus.store();
		this.log = store.log();
		this.sent = store.sent();
		this.deliveries = new Deliveries(this.log, bus.outboxes(), bus.subscriptions(), bus.durableSubscriptions());
		this.factory = bus.subscriptions().factory();
		this.timeout = timeout;
	}

	@Override
	public void awaitDelivery() {
		awaitDelivery(this.timeout);
	}

	@Override
	public void awaitDelivery(Duration timeout) {
		this.deliveries.awaitHandled(Deadline.after(Arguments.require(timeout, "timeout")));
	}

	@Override
	public List<ReceivedMessage> sent(String pattern) {
		ChannelPattern channels = ChannelPattern.parse(pattern);
		if (!this.log.isDown()) {
			this.deliveries.awaitStored(Deadline.after(this.timeout));
		}
		return this.sent.list(channels, this.factory);
	}

	@Override
	public void startOutage() {
		this.log.setDown(true);
	}

	@Override
	public void endOutage() {
		this.log.setDown(false);
	}

	@Override
	public void provokeExpired(long missed) {
		if (missed < 1) {
			throw new IllegalArgumentException("The missed count must be 1 or more, not " + missed);
		}
		provoke(() -> this.log.expireUnread(missed));
	}

	@Override
	public void provokeDiscarded(String channel) {
		Append notice = Append.of(UUID.randomUUID(), 0, 1,
				new LossNotice(Set.of(ChannelPattern.requireChannel(channel))));
		provoke(() -> this.log.append(notice, Deadline.after(this.timeout)));
	}

	@Override
	public void provokeLogReset() {
		provoke(this.log::reset);
	}

	@Override
	public void reset() {
		endOutage();
		awaitDelivery();
		this.sent.clear();
	}

	private void provoke(Runnable fault) {
		awaitDelivery();
		fault.run();
		awaitDelivery();
	}

}
