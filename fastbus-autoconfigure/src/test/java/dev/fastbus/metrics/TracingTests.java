package dev.fastbus.metrics;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

import brave.Tracing;
import brave.handler.MutableSpan;
import brave.handler.SpanHandler;
import brave.propagation.TraceContext;
import dev.fastbus.BroadcastListener;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.receive.HandlerDecorator;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler.FirstMatchingCompositeObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BravePropagator;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingReceiverTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingSenderTracingObservationHandler;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class TracingTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final List<MutableSpan> spans = new CopyOnWriteArrayList<>();

	private final Tracing tracing = Tracing.newBuilder().addSpanHandler(new SpanHandler() {
		@Override
		public boolean end(TraceContext context, MutableSpan span, Cause cause) {
			return TracingTests.this.spans.add(span);
		}
	}).build();

	private final MeterRegistry meters = new SimpleMeterRegistry();

	private final ObservationRegistry registry = ObservationRegistry.create();

	private final Listener listener = new Listener();

	@AfterEach
	void close() {
		this.tracing.close();
		this.database.close();
	}

	@Test
	void listenerContinuesTheSendersTrace() throws InterruptedException {
		try (TestInstance instance = traced().start()) {
			Observation.createNotStarted("request", this.registry)
				.observe(() -> instance.broadcaster().broadcast("orders.17", "shipped"));

			Arrival arrival = this.listener.next();

			MutableSpan send = span("fastbus send");
			MutableSpan process = span("fastbus process");
			assertThat(send.parentId()).isEqualTo(span("request").id());
			assertThat(process.parentId()).isEqualTo(send.id());
			assertThat(process.traceId()).isEqualTo(span("request").traceId());
			assertThat(arrival.spanId()).isEqualTo(process.id());
			assertThat(process.tags()).containsEntry("messaging.destination.name", "orders.17");
			assertThat(this.meters.get("fastbus.send").timer().getId().getTags()).extracting(Tag::getValue)
				.containsExactlyInAnyOrder("default", "none", "fastbus", "send");
			assertThat(this.meters.getMeters()).flatExtracting((meter) -> meter.getId().getTags())
				.noneMatch((tag) -> tag.getValue().contains("orders"));
		}
	}

	@Test
	void listenersExceptionMarksItsSpanAndIsStillCounted() {
		try (TestInstance instance = traced().start()) {
			instance.broadcaster().broadcast("orders.17", "throw");

			assertThat(span("fastbus process").error()).hasMessage("on purpose");
			await().atMost(TIMEOUT).until(() -> instance.count("receive.failures") == 1);
		}
	}

	@Test
	void traceNeverReplacesAHeaderOrMakesAMessageTooLarge() throws InterruptedException {
		try (TestInstance instance = traced().with("fastbus.max-message-size=1KB").start()) {
			instance.broadcaster()
				.broadcastAll(List.of(OutgoingMessage.of("orders.1", "a").withHeader("X-B3-Sampled", "0"),
						OutgoingMessage.of("orders.2", "x".repeat(1024)), OutgoingMessage.of("orders.3", "c")));

			assertThat(this.listener.next().message().headers()).containsEntry("X-B3-Sampled", "0");
			assertThat(this.listener.next().message().headers()).isEmpty();
			assertThat(this.listener.next().message().headers()).containsEntry("X-B3-Sampled", "1");
		}
	}

	@Test
	void registryWithOnlyTheMeterHandlerCountsAsOff() throws InterruptedException {
		assertOff(observed());
	}

	@Test
	void propertyTurnsTracingOff() throws InterruptedException {
		assertOff(traced().with("management.observations.enable.fastbus=false"));
	}

	private void assertOff(TestInstance.Builder builder) throws InterruptedException {
		try (TestInstance instance = builder.start()) {
			instance.broadcaster().broadcast("orders.17", "shipped");

			assertThat(this.listener.next().message().headers()).isEmpty();
			assertThat(this.meters.getMeters()).isEmpty();
			assertThat(instance.context().getBeanNamesForType(SendTracer.class)).isEmpty();
			assertThat(instance.context().getBeanNamesForType(HandlerDecorator.class)).isEmpty();
		}
	}

	private TestInstance.Builder observed() {
		this.registry.observationConfig().observationHandler(new DefaultMeterObservationHandler(this.meters));
		return TestInstance.on(this.database)
			.withBean("observationRegistry", ObservationRegistry.class, this.registry)
			.withBean("listener", Listener.class, this.listener);
	}

	private TestInstance.Builder traced() {
		Tracer tracer = new BraveTracer(this.tracing.tracer(),
				new BraveCurrentTraceContext(this.tracing.currentTraceContext()));
		BravePropagator propagator = new BravePropagator(this.tracing);
		var sender = new PropagatingSenderTracingObservationHandler<>(tracer, propagator);
		this.registry.observationConfig()
			.observationHandler(new FirstMatchingCompositeObservationHandler(sender,
					new PropagatingReceiverTracingObservationHandler<>(tracer, propagator),
					new DefaultTracingObservationHandler(tracer)));
		return observed().withBean("senderHandler", PropagatingSenderTracingObservationHandler.class, sender);
	}

	private MutableSpan span(String name) {
		return await().atMost(TIMEOUT)
			.pollInterval(Duration.ofMillis(5))
			.until(() -> this.spans.stream().filter((span) -> name.equals(span.name())).toList(),
					(found) -> !found.isEmpty())
			.get(0);
	}

	record Arrival(ReceivedMessage message, String spanId) {
	}

	class Listener {

		private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();

		@BroadcastListener("orders.*")
		void on(ReceivedMessage message) {
			if (message.text().equals("throw")) {
				throw new IllegalStateException("on purpose");
			}
			TraceContext current = TracingTests.this.tracing.currentTraceContext().get();
			this.arrivals.add(new Arrival(message, (current != null) ? current.spanIdString() : null));
		}

		Arrival next() throws InterruptedException {
			Arrival arrival = this.arrivals.poll(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			assertThat(arrival).isNotNull();
			return arrival;
		}

	}

}
