package dev.fastbus.listener;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Inbox;
import dev.fastbus.receive.Instances;
import dev.fastbus.testbed.FaultProxy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;

import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.trimThrough;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

@ExtendWith(OutputCaptureExtension.class)
class BroadcastListenerTests {

	@RegisterExtension
	final Instances bus = new Instances();

	private final Inbox inbox = new Inbox();

	@Test
	void argumentsAreDecodedAsTheirTypesSay() {
		Broadcaster broadcaster = this.bus.start((builder) -> with(builder, Typed.class).with("topic=text"))
			.broadcaster();

		broadcaster.broadcast("text", "héllo \uFFFD");
		broadcaster.broadcast("bytes", new byte[] { 0, -1 });
		broadcaster.broadcast("list", List.of(new Order("a", 1)));
		broadcaster.broadcast("number", 7);
		broadcaster.broadcast("inherited", new Order("b", 2));
		broadcaster.broadcast(OutgoingMessage.of("both.x", new Order("c", 3)).withHeader("k", "v"));

		eventually().untilAsserted(() -> assertThat(this.inbox.entries()).containsExactlyInAnyOrder("héllo \uFFFD",
				"[0, -1]", "Order[id=a, quantity=1]", "8", "Order[id=b, quantity=2]", "c on both.x {k=v}"));
	}

	@Test
	void failuresAreLoggedWithoutThePayloadAndCountedAndDeliveryGoesOn(CapturedOutput output) {
		TestInstance instance = this.bus.start((builder) -> with(builder, Typed.class).with("topic=text"));

		instance.broadcaster().broadcast("text", new byte[] { -1 });
		send(instance, "number", "top-secret", "-1", "1");

		this.inbox.expect("2");
		eventually().until(() -> instance.count("receive.failures") == 3);
		eventually().untilAsserted(() -> assertThat(output).contains("is not UTF-8 text", "a checked exception"));
		assertThat(output).doesNotContain("top-secret");
	}

	@Test
	void gapMethodRunsOnceBeforeTheMethodsItCoversAndOtherGapsAreLogged(CapturedOutput output) {
		TestInstance sender = this.bus.start();
		TestInstance instance = this.bus.start((builder) -> with(builder, Cache.class));
		instance.context().stop();
		trimThrough(sender, send(sender, "cache.a", "lost"));
		send(sender, "cache.a", "1");
		send(sender, "cache.b", "2");

		instance.context().start();

		this.inbox.expect("EXPIRED:1", "a 1", "b 2");
		eventually().untilAsserted(() -> assertThat(output).contains("uncovered missed messages on 'other'"));
	}

	@Test
	void callsGoThroughClassAndInterfaceProxiesOfLazyBeans() {
		TestInstance instance = this.bus
			.start((builder) -> with(builder, InterfaceProxies.class, ClassProxied.class, InterfaceProxied.class)
				.lazily());

		send(instance, "a", "m");

		this.inbox.expect("in transaction: true", "in transaction: true");
	}

	@Test
	void listenerHearsWhatBeansSendWhileTheyAreCreatedAndNothingOlder() {
		send(this.bus.start(), "a", "older");

		this.bus.start((builder) -> with(builder, Greeter.class));

		this.inbox.expect("hello");
	}

	@Test
	void lazyBeanWhoseDeclaredTypeHidesItsListenerListensOnceCreated() {
		TestInstance instance = this.bus.start((builder) -> with(builder, Hiding.class).lazily());

		instance.context().getBean("hidden");
		send(instance, "a", "m");

		this.inbox.expect("in transaction: false");
	}

	@Test
	void listenersWaitForAStartUpInTheBackground() {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		proxy.refuse();
		this.bus.start(proxy.port(), (builder) -> with(builder, Greeter.class, Durable.class)
			.with("fastbus.startup.mode=background", "fastbus.retry.max-backoff=100ms"));

		proxy.restore();

		this.inbox.expect("hello", "hello");
	}

	@Test
	void listenersThatCannotWorkStopStartUp() {
		assertThatException()
			.isThrownBy(() -> this.bus.start((builder) -> with(builder, Durable.class, SameName.class)))
			.withStackTraceContaining("are both durable = 'greetings'");
		assertThatException().isThrownBy(() -> this.bus.start((builder) -> with(builder, Prototype.class)))
			.withStackTraceContaining("Its bean must be a singleton");
		assertThatException().isThrownBy(() -> this.bus.start((builder) -> with(builder, Typed.class)))
			.withStackTraceContaining("Could not resolve a placeholder in '${topic}'");
	}

	private TestInstance.Builder with(TestInstance.Builder builder, Class<?>... classes) {
		return builder.withBean("inbox", Inbox.class, this.inbox).withClasses(classes);
	}

	private static String inTransaction() {
		return "in transaction: " + TransactionSynchronizationManager.isActualTransactionActive();
	}

	record Order(String id, int quantity) {
	}

	abstract static class Base<T> {

		final Inbox inbox;

		Base(Inbox inbox) {
			this.inbox = inbox;
		}

		@BroadcastListener("inherited")
		void inherited(T value) {
			this.inbox.add(value.toString());
		}

	}

	static class Typed extends Base<Order> {

		Typed(Inbox inbox) {
			super(inbox);
		}

		@BroadcastListener("${topic}")
		void text(String text) {
			this.inbox.add(text);
		}

		@BroadcastListener("bytes")
		void bytes(byte[] bytes) {
			this.inbox.add(Arrays.toString(bytes));
		}

		@BroadcastListener("list")
		void list(List<Order> orders) {
			this.inbox.add(orders.get(0).toString());
		}

		@BroadcastListener("number")
		void number(int number) throws Exception {
			if (number < 0) {
				throw new Exception("a checked exception");
			}
			this.inbox.add(Integer.toString(number + 1));
		}

		@BroadcastListener("both.*")
		void both(Order order, ReceivedMessage message) {
			this.inbox.add(order.id() + " on " + message.channel() + " " + message.headers());
		}

	}

	record Cache(Inbox inbox) {

		@BroadcastListener("cache.a")
		void a(String text) {
			this.inbox.add("a " + text);
		}

		@BroadcastListener("cache.b")
		void b(String text) {
			this.inbox.add("b " + text);
		}

		@BroadcastListener("cache.*")
		void gap(Gap gap) {
			this.inbox.onGap(gap);
		}

		@BroadcastListener("other")
		void uncovered(String text) {
		}

	}

	@EnableTransactionManagement
	static class InterfaceProxies {

	}

	static class ClassProxied {

		private final Inbox inbox;

		ClassProxied(Inbox inbox) {
			this.inbox = inbox;
		}

		@Transactional
		@BroadcastListener("a")
		public void on(String text) {
			this.inbox.add(inTransaction());
		}

	}

	record InterfaceProxied(Inbox inbox) implements Consumer<String> {

		@Override
		@Transactional
		@BroadcastListener("a")
		public void accept(String text) {
			this.inbox.add(inTransaction());
		}

	}

	static class Hiding {

		@Bean
		Object hidden(Inbox inbox) {
			return new Hidden(inbox);
		}

	}

	record Hidden(Inbox inbox) {

		@BroadcastListener("a")
		void on(String text) {
			this.inbox.add(inTransaction());
		}

	}

	record Greeter(Inbox inbox, Broadcaster broadcaster) {

		Greeter {
			broadcaster.broadcast("a", "hello");
		}

		@BroadcastListener("a")
		void on(String text) {
			this.inbox.add(text);
		}

	}

	record Durable(Inbox inbox) {

		@BroadcastListener(value = "a", durable = "greetings")
		void on(String text) {
			this.inbox.add(text);
		}

	}

	static class SameName {

		@BroadcastListener(value = "b", durable = "greetings")
		void on(String text) {
		}

	}

	@Scope("prototype")
	static class Prototype {

		@BroadcastListener("a")
		void on(String text) {
		}

	}

}
