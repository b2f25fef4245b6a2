package dev.fastbus.receive;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.BatchHandler;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;

/**
 * A durable listener {@code work} on {@code work.*} that records what it has handled,
 * after a step that may throw or block.
 */
final class Work implements BatchHandler {

	static final String NAME = "work";

	final Inbox done = new Inbox();

	final List<Integer> callSizes = new CopyOnWriteArrayList<>();

	private final int batchSize;

	private final Consumer<ReceivedMessage> step;

	Work(int batchSize, Consumer<ReceivedMessage> step) {
		this.batchSize = batchSize;
		this.step = step;
	}

	Work() {
		this(1, (message) -> {
		});
	}

	/** Makes messages whose texts are the numbers, and whose keys take turns. */
	static List<OutgoingMessage> keyed(int from, int to, int keys) {
		return IntStream.range(from, to)
			.mapToObj(
					(number) -> OutgoingMessage.of("work.item", Integer.toString(number)).withKey("k" + number % keys))
			.toList();
	}

	static String keyIn(int partition, int partitions) {
		return Stream.iterate(0, (i) -> i + 1)
			.map((i) -> "k" + i)
			.filter((key) -> partition == Keys.partition(
					Keys.hash(new LogMessage("a", new byte[0], Map.of("fastbus-key", key), LogMessage.NEVER)),
					partitions))
			.findFirst()
			.orElseThrow();
	}

	static Position send(TestInstance instance, String key, String text) {
		return Instances.stored(instance.broadcaster().broadcast(OutgoingMessage.of("work.item", text).withKey(key)));
	}

	static ListenerDescription describe(TestInstance instance) {
		return instance.bus().listenerOperations().describe(10, Deadline.after(TestInstance.TIMEOUT)).get(0);
	}

	/** Subscribes, and waits until the listener has that many partitions. */
	Subscription on(TestInstance instance, int partitions) {
		return on(instance, DurableOptions.defaults().withPartitions(partitions));
	}

	Subscription on(TestInstance instance, DurableOptions options) {
		Subscription subscription = instance.bean(DurableListeners.class)
			.subscribe(NAME, "work.*", StartPosition.now(), options, this);
		Inbox.eventually().until(() -> describe(instance).partitions().size() == options.partitions());
		return subscription;
	}

	@Override
	public int batchSize() {
		return this.batchSize;
	}

	@Override
	public void onMessages(List<ReceivedMessage> messages) {
		this.callSizes.add(messages.size());
		messages.forEach(this.step);
		messages.forEach(this.done::onMessage);
	}

	@Override
	public void onGap(Gap gap) {
		this.done.onGap(gap);
	}

}
