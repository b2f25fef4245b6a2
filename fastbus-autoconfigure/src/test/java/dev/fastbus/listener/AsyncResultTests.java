package dev.fastbus.listener;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastListener;
import dev.fastbus.DeadLetters;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Inbox;
import io.micrometer.context.ContextRegistry;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Publisher;
import reactor.adapter.JdkFlowAdapter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class AsyncResultTests {

	private static final ThreadLocal<String> TRACE = new ThreadLocal<>();

	private final Listeners listeners = new Listeners();

	@AutoClose
	private final TestInstance app = TestInstance.builder()
		.with("fastbus.store=memory", "fastbus.shutdown-timeout=100ms", "fastbus.durable.max-attempts=2",
				"fastbus.durable.initial-backoff=1ms", "fastbus.durable.on-failure=dead-letter")
		.withBean("listeners", Listeners.class, this.listeners)
		.start();

	@ParameterizedTest
	@ValueSource(strings = { "future", "stage", "mono", "publisher", "flow" })
	void callLastsUntilItsResultEndsAndFailsWithIt(String channel) throws InterruptedException {
		send(channel, "1");
		send(channel, "2");

		Call first = nextCall("1");
		eventually().until(first::isAwaited);
		assertThat(this.listeners.calls).isEmpty();
		first.work().completeExceptionally(new IOException("no mail server"));

		nextCall("2").work().complete("ignored");
		send(channel, "3");
		nextCall("3").work().complete("ignored");
		assertThat(this.app.count("receive.failures")).isOne();
	}

	@Test
	void durableListenerRetriesAFailedResultAndThenSetsItAside() throws InterruptedException {
		send("durable", "1");

		nextCall("1").work().completeExceptionally(new IOException("first"));
		nextCall("1").work().completeExceptionally(new IOException("no mail server"));

		eventually().untilAsserted(() -> assertThat(this.app.bean(DeadLetters.class).list("mailer", 10)).singleElement()
			.satisfies((letter) -> assertThat(letter.error()).contains("IOException", "no mail server")));
	}

	@Test
	void payloadThatAResultCannotDecodeIsAGap() {
		send("lazy", "not a number");

		this.listeners.inbox.expect("UNDECODABLE:1");
	}

	@ParameterizedTest
	@ValueSource(strings = { "mono", "durable", "batch" })
	void shutdownEndsTheWaitAndCancelsThePublisher(String channel) throws InterruptedException {
		this.app.broadcaster()
			.broadcastAll(List.of(OutgoingMessage.of(channel, "1"), OutgoingMessage.of(channel, "2")));
		Call call = nextCall("1");

		this.app.context().stop();

		eventually().until(() -> !call.thread().isAlive());
		assertThat(call.work()).isCancelled();
		assertThat(this.listeners.calls).isEmpty();
	}

	@Test
	void durableCallThatShutdownCutShortIsMadeAgain() throws InterruptedException {
		send("durable", "1");
		nextCall("1");

		this.app.context().stop();
		this.app.context().start();

		nextCall("1").work().complete("ignored");
	}

	@Test
	void publisherSeesTheThreadLocalsOfItsCall() {
		ContextRegistry.getInstance().registerThreadLocalAccessor("trace", TRACE);
		try {
			send("traced", "t-17");

			this.listeners.inbox.expect("t-17");
		}
		finally {
			ContextRegistry.getInstance().removeThreadLocalAccessor("trace");
		}
	}

	private void send(String channel, String text) {
		this.app.broadcaster().broadcast(channel, text);
	}

	private Call nextCall(String text) throws InterruptedException {
		Call call = this.listeners.calls.poll(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
		assertThat(call).extracting(Call::text).isEqualTo(text);
		return call;
	}

	record Call(String text, CompletableFuture<String> work, Thread thread) {

		boolean isAwaited() {
			return this.thread.getState() == Thread.State.WAITING;
		}

	}

	static class Listeners {

		final BlockingQueue<Call> calls = new LinkedBlockingQueue<>();

		final Inbox inbox = new Inbox();

		private CompletableFuture<String> begin(String text) {
			Call call = new Call(text, new CompletableFuture<>(), Thread.currentThread());
			this.calls.add(call);
			return call.work();
		}

		@BroadcastListener("future")
		Future<String> future(String text) {
			CompletableFuture<String> work = begin(text);
			FutureTask<String> task = new FutureTask<>(work::get);
			new Thread(task).start();
			return task;
		}

		@BroadcastListener("stage")
		CompletionStage<String> stage(String text) {
			return begin(text).minimalCompletionStage();
		}

		@BroadcastListener("mono")
		Mono<String> mono(String text) {
			return Mono.fromFuture(() -> begin(text));
		}

		@BroadcastListener("publisher")
		Publisher<String> publisher(String text) {
			return Flux.just("not", "the end").concatWith(mono(text));
		}

		@BroadcastListener("flow")
		Flow.Publisher<String> flow(String text) {
			return JdkFlowAdapter.publisherToFlowPublisher(publisher(text));
		}

		@BroadcastListener(value = "batch", batchSize = 10)
		Mono<String> batch(List<String> texts) {
			return mono(texts.get(0));
		}

		@BroadcastListener(value = "durable", durable = "mailer", transactional = false)
		Mono<String> durable(String text) {
			return mono(text);
		}

		@BroadcastListener("lazy")
		CompletableFuture<Integer> lazy(ReceivedMessage message) {
			return CompletableFuture.supplyAsync(() -> message.as(Integer.class));
		}

		@BroadcastListener("lazy")
		Mono<Void> lazy(Gap gap) {
			return Mono.fromRunnable(() -> this.inbox.onGap(gap));
		}

		@BroadcastListener("traced")
		Mono<String> traced(String text) {
			TRACE.set(text);
			return Mono.deferContextual((context) -> Mono.just(context.getOrDefault("trace", "none")))
				.doOnNext(this.inbox::add);
		}

	}

}
