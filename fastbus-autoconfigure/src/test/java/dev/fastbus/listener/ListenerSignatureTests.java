package dev.fastbus.listener;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

import dev.fastbus.BroadcastListener;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.Framework;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.ChannelPattern;
import kotlin.Unit;
import kotlin.coroutines.Continuation;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.aop.framework.ProxyFactory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

class ListenerSignatureTests {

	@AutoClose
	private final Buses buses = new Buses();

	@ParameterizedTest
	@CsvSource(delimiter = '|', textBlock = """
			nothing       | It must take a payload
			twoPayloads   | It must take a payload
			gapAndMessage | It must take a payload
			manyMessages  | one ReceivedMessage at a time
			result        | It must return void
			future        | Give the listener transactional = false
			laterGap      | Give the listener transactional = false
			suspending    | It must not be a suspend function
			staticOne     | It must not be static
			unproxyable   | It must not be final or private
			badPattern    | has an empty segment
			twin          | another gap method for 'a'
			loneGap       | exactly one method for the messages of durable = 'd'
			sharedWork    | It has partitions, so it needs a durable name
			noPartitions  | must be from 1 to 1024, not 0
			tooWide       | must be from 1 to 1024, not 1025
			noList        | it must take only a List<T>
			rawList       | it must take only a List<T>
			emptyBatch    | batchSize must be from 1 to 100000, not 0
			hugeBatch     | batchSize must be from 1 to 100000, not 100001
			untransacted  | transactional = false, so it needs a durable name
			replay        | It has a start, so it needs a durable name
			""")
	void methodThatCannotListenIsRefusedByName(String method, String reason) {
		Object proxy = new ProxyFactory(new Mistakes()).getProxy();

		this.buses.open(BusBuilder.on(new MemoryStore(1024)).build(Framework.NONE));

		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> ListenerGroups.of(Declaration.findAll("mistakes", Mistakes.class, null)
				.stream()
				.filter((declaration) -> declaration.method().getName().startsWith(method))
				.map((declaration) -> new ListenerMethod(declaration, proxy, UnaryOperator.identity(), this.buses))
				.toList()))
			.withMessageContainingAll("Mistakes." + method, "bean 'mistakes'", reason);
	}

	@ParameterizedTest
	@CsvSource({ "**, a.**, true", "a.**, a, true", "a.*, a.b, true", "*.**, a.*.c, true", "a.*, a.*, true",
			"a.b, a.*, false", "a.*, a.**, false", "a.*, a.b.c, false", "a.b.**, a.**, false", "a.**, b.c, false" })
	void patternCoversAnotherIfItMatchesAllItsChannels(String wide, String narrow, boolean covers) {
		assertThat(ListenerGroups.covers(ChannelPattern.parse(wide), ChannelPattern.parse(narrow))).isEqualTo(covers);
	}

	static class Mistakes {

		@BroadcastListener("a")
		static void staticOne(String text) {
		}

		@BroadcastListener("a")
		void nothing() {
		}

		@BroadcastListener("a")
		void twoPayloads(String first, String second) {
		}

		@BroadcastListener("a")
		void gapAndMessage(Gap gap, ReceivedMessage message) {
		}

		@BroadcastListener("a")
		void manyMessages(List<ReceivedMessage> messages) {
		}

		@BroadcastListener("a")
		String result(String text) {
			return text;
		}

		@BroadcastListener(value = "a", durable = "d")
		CompletableFuture<Void> future(String text) {
			return new CompletableFuture<>();
		}

		@BroadcastListener(value = "a", durable = "d")
		CompletableFuture<Void> laterGap(Gap gap) {
			return new CompletableFuture<>();
		}

		@BroadcastListener(value = "a", durable = "d")
		void laterGapsMessages(String text) {
		}

		// What Kotlin makes of "suspend fun suspending(text: String)".
		@BroadcastListener("a")
		Object suspending(String text, Continuation<? super Unit> continuation) {
			return Unit.INSTANCE;
		}

		@BroadcastListener("a")
		final void unproxyable(String text) {
		}

		@BroadcastListener("a..b")
		void badPattern(String text) {
		}

		@BroadcastListener("a")
		void twinOne(Gap gap) {
		}

		@BroadcastListener("a")
		void twinTwo(Gap gap) {
		}

		@BroadcastListener(value = "a", durable = "d")
		void loneGap(Gap gap) {
		}

		@BroadcastListener(value = "a", partitions = 2)
		void sharedWork(String text) {
		}

		@BroadcastListener(value = "a", durable = "d", partitions = 0)
		void noPartitions(String text) {
		}

		@BroadcastListener(value = "a", durable = "d", partitions = 1025)
		void tooWide(String text) {
		}

		@BroadcastListener(value = "a", batchSize = 10)
		void noList(String text) {
		}

		@SuppressWarnings("rawtypes")
		@BroadcastListener(value = "a", batchSize = 10)
		void rawList(List texts) {
		}

		@BroadcastListener(value = "a", batchSize = 0)
		void emptyBatch(List<String> texts) {
		}

		@BroadcastListener(value = "a", batchSize = 100_001)
		void hugeBatch(List<String> texts) {
		}

		@BroadcastListener(value = "a", transactional = false)
		void untransacted(String text) {
		}

		@BroadcastListener(value = "a", start = BroadcastListener.Start.EARLIEST)
		void replay(String text) {
		}

	}

}
