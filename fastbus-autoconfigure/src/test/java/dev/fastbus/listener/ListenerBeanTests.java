package dev.fastbus.listener;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableListeners;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Inbox;
import dev.fastbus.receive.Instances;
import dev.fastbus.test.TestBus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.beans.factory.BeanCreationException;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.core.ResolvableType;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;

import static dev.fastbus.receive.Instances.send;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

/**
 * How beans become listeners, whatever the store.
 */
@ExtendWith(OutputCaptureExtension.class)
class ListenerBeanTests {

	@RegisterExtension
	final Instances bus = new Instances();

	private final Inbox inbox = new Inbox();

	@Test
	void undecodablePayloadIsAGapBeforeTheNextMessage() {
		TestInstance instance = start(Numbers.class);

		send(instance, "a", "1", "one", "2");
		instance.broadcaster().broadcast("b", new byte[] { -1 });

		this.inbox.expect("1", "UNDECODABLE:1", "2", "UNDECODABLE:1");
		assertThat(instance.count("receive.gaps", "reason", "undecodable")).isEqualTo(2);
	}

	@Test
	void handlerThatCannotDecodeAPayloadIsToldOfAGap() {
		TestInstance instance = start();
		instance.receiver().subscribe("a", StartPosition.now(), this.inbox);

		instance.broadcaster().broadcast("a", new byte[] { -1 });
		instance.broadcaster().broadcast("a", "next");

		instance.bean(TestBus.class).awaitDelivery();
		assertThat(this.inbox.entries()).containsExactly("UNDECODABLE:1", "next");
	}

	@Test
	void typeVariablesResolveAsTheBeanIsDeclared(CapturedOutput output) {
		RootBeanDefinition defined = new RootBeanDefinition();
		defined.setTargetType(ResolvableType.forClassWithGenerics(Handler.class, Item.class));
		defined.setInstanceSupplier(() -> new Handler<Item>(this.inbox));
		TestInstance instance = this.bus
			.closing(builder(Handlers.class).customize((context) -> context.registerBeanDefinition("defined", defined))
				.start());

		instance.broadcaster().broadcast("one", new Item("a"));
		instance.broadcaster().broadcast("many", List.of(List.of(new Item("b"))));

		instance.bean(TestBus.class).awaitDelivery();
		assertThat(this.inbox.entries()).containsExactlyInAnyOrder("Item[id=a]", "Item[id=a]", "Item[id=a]", "{id=a}",
				"Item[id=b]", "Item[id=b]", "Item[id=b]", "{id=b}");
		assertThat(output).contains("raw.accept takes").doesNotContain("declared.accept takes");
	}

	@ParameterizedTest
	@ValueSource(classes = { AsyncMethod.class, AsyncClass.class, AsyncByMetaAnnotation.class, AsyncGap.class })
	void asynchronousDurableListenerStopsStartUp(Class<?> type) {
		assertThatException().isThrownBy(() -> start(Asynchrony.class, type))
			.withStackTraceContaining(type.getSimpleName() + ".late")
			.withStackTraceContaining("must not be @Async");
	}

	@Test
	void applicationsOwnAsyncAnnotationIsRefusedToo() {
		assertThatException().isThrownBy(() -> start(OwnAsynchrony.class, AsyncByOwnAnnotation.class))
			.withStackTraceContaining("must not be @Async");
	}

	@Test
	void asynchronousHandlerCannotBeDurableButAPlainListenerMayBeAsynchronous() {
		TestInstance instance = start(Asynchrony.class, AsyncHandler.class, AsyncPlain.class);
		BroadcastHandler handler = instance.context().getBean("listenerBeanTests.AsyncHandler", BroadcastHandler.class);

		assertThatIllegalArgumentException()
			.isThrownBy(() -> instance.bean(DurableListeners.class).subscribe("d", "a", StartPosition.now(), handler))
			.withMessageContainingAll("AsyncHandler.onMessage", "must not be @Async");
	}

	@Test
	void lazyBeanThatCouldNotSubscribeListensOnceItIsCreated() {
		TestInstance instance = start(Hiding.class);
		TestBus bus = instance.bean(TestBus.class);
		bus.startOutage();
		assertThatExceptionOfType(BeanCreationException.class).isThrownBy(() -> instance.context().getBean("lazy"));
		bus.endOutage();

		Hidden bean = (Hidden) instance.context().getBean("lazy");
		send(instance, "a", "m");

		bus.awaitDelivery();
		assertThat(bean.inbox.entries()).containsExactly("m", "m");
	}

	@Test
	void lazyBeanThatFailedAfterSubscribingIsReplacedByTheNextOne() {
		TestInstance instance = start(Hiding.class);
		AtomicBoolean failed = new AtomicBoolean();
		instance.context().getBeanFactory().addBeanPostProcessor(new BeanPostProcessor() {

			@Override
			public Object postProcessAfterInitialization(Object bean, String name) {
				if (bean instanceof Hidden && !failed.getAndSet(true)) {
					throw new IllegalStateException("not yet");
				}
				return bean;
			}

		});
		assertThatExceptionOfType(BeanCreationException.class).isThrownBy(() -> instance.context().getBean("lazy"));

		Hidden bean = (Hidden) instance.context().getBean("lazy");
		send(instance, "a", "m");

		bean.inbox.expect("m", "m");
	}

	@Test
	void prototypeWhoseDeclaredTypeHidesItsListenerIsReported(CapturedOutput output) {
		start(Hiding.class).context().getBean("prototype");

		assertThat(output).contains("of 'prototype' are never called");
	}

	@Test
	void beanOfAScopeThatNoHandlerThreadHasStopsStartUp() {
		assertThatException().isThrownBy(() -> start(PerRequest.class))
			.withStackTraceContaining("Its bean must be a singleton");
	}

	private TestInstance start(Class<?>... classes) {
		return this.bus.closing(builder(classes).start());
	}

	private TestInstance.Builder builder(Class<?>... classes) {
		TestInstance.Builder builder = TestInstance.builder()
			.with("fastbus.store=memory")
			.withBean("inbox", Inbox.class, this.inbox);
		return (classes.length > 0) ? builder.withClasses(classes) : builder;
	}

	record Item(String id) {
	}

	record Numbers(Inbox inbox) {

		@BroadcastListener("a")
		void number(int number) {
			this.inbox.add(Integer.toString(number));
		}

		@BroadcastListener("b")
		void failsFirst(byte[] bytes) {
			throw new IllegalStateException();
		}

		@BroadcastListener("b")
		void text(String text) {
		}

		@BroadcastListener("*")
		void gap(Gap gap) {
			this.inbox.onGap(gap);
		}

	}

	record Handler<T>(Inbox inbox) implements Consumer<T> {

		@Override
		@BroadcastListener("one")
		public void accept(T value) {
			this.inbox.add(value.toString());
		}

		@BroadcastListener("many")
		void many(List<? extends T[]> values) {
			T[] first = values.get(0);
			this.inbox.add(first[0].toString());
		}

	}

	static class Handlers {

		@Bean
		Handler<Item> declared(Inbox inbox) {
			return new Handler<>(inbox);
		}

		@Bean
		Consumer<Item> byInterface(Inbox inbox) {
			return new Handler<>(inbox);
		}

		@Bean
		Handler<?> raw(Inbox inbox) {
			return new Handler<>(inbox);
		}

	}

	@EnableAsync
	static class Asynchrony {

	}

	@EnableAsync(annotation = Later.class)
	static class OwnAsynchrony {

	}

	@Async
	@Retention(RetentionPolicy.RUNTIME)
	@interface InBackground {

	}

	@Retention(RetentionPolicy.RUNTIME)
	@interface Later {

	}

	static class AsyncMethod {

		@Async
		@BroadcastListener(value = "a", durable = "d")
		void late(String text) {
		}

	}

	@Async
	static class AsyncClass {

		@BroadcastListener(value = "a", durable = "d")
		void late(String text) {
		}

	}

	static class AsyncByMetaAnnotation {

		@InBackground
		@BroadcastListener(value = "a", durable = "d")
		void late(String text) {
		}

	}

	static class AsyncByOwnAnnotation {

		@Later
		@BroadcastListener(value = "a", durable = "d")
		void late(String text) {
		}

	}

	static class AsyncGap {

		@BroadcastListener(value = "a", durable = "d")
		void on(String text) {
		}

		@Async
		@BroadcastListener("a")
		void late(Gap gap) {
		}

	}

	static class AsyncPlain {

		@Async
		@BroadcastListener("a")
		void on(String text) {
		}

	}

	static class AsyncHandler implements BroadcastHandler {

		@Async
		@Override
		public void onMessage(ReceivedMessage message) {
		}

		@Override
		public void onGap(Gap gap) {
		}

	}

	static class Hiding {

		@Bean
		@Lazy
		Object lazy() {
			return new Hidden();
		}

		@Bean
		@Scope("prototype")
		Object prototype() {
			return new Hidden();
		}

	}

	static class Hidden {

		final Inbox inbox = new Inbox();

		@BroadcastListener("a")
		void plain(String text) {
			this.inbox.add(text);
		}

		@BroadcastListener(value = "a", durable = "d")
		void durable(String text) {
			this.inbox.add(text);
		}

	}

	@Scope(scopeName = "request", proxyMode = ScopedProxyMode.TARGET_CLASS)
	static class PerRequest {

		@BroadcastListener("a")
		void on(String text) {
		}

	}

}
