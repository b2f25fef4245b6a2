package dev.fastbus.receive;

import java.util.function.UnaryOperator;

import dev.fastbus.DeadLetters;
import dev.fastbus.TestInstance;
import dev.fastbus.test.TestBus;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class MemoryDurableWorkTests extends DurableWorkContract {

	@Override
	TestInstance start(UnaryOperator<TestInstance.Builder> setup) {
		return this.bus
			.closing(setup.apply(TestInstance.builder().with("fastbus.store=memory", "spring.autoconfigure.exclude="))
				.start());
	}

	@Test
	void testBusAwaitsEveryPartitionAndEachRetry() {
		TestInstance instance = start("fastbus.durable.on-failure=dead-letter");
		TestBus testBus = instance.bean(TestBus.class);
		Work work = new Work(10, this::failOnPoison);
		work.on(instance, 8);

		instance.broadcaster().broadcast("work.item", "poison");
		instance.broadcaster().broadcastAll(Work.keyed(0, 100, 20));
		testBus.awaitDelivery();
		assertThat(work.done.entries()).hasSize(100);

		instance.bean(DeadLetters.class).retry(Work.NAME, 1);
		testBus.awaitDelivery();
		assertThat(instance.bean(DeadLetters.class).list(Work.NAME, 1).get(0).attempts()).isEqualTo(3);

		testBus.provokeLogReset();
		testBus.awaitDelivery();
		assertThat(work.done.entries()).containsOnlyOnce("LOG_RESET");
	}

}
