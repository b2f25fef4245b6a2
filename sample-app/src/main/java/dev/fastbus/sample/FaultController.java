package dev.fastbus.sample;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * The switches that break the links to the embedded database: one instance's, or both.
 * Each replaces the one before, and ends by itself.
 */
@RestController
final class FaultController {

	private static final int MAX_SECONDS = 120;

	private static final String WRITE = ".append";

	// Whether there is one is known only at run time, and AOT would freeze a condition.
	private final @Nullable EmbeddedDatabase database;

	private @Nullable Break current;

	private @Nullable Fault lostReply;

	FaultController(ObjectProvider<EmbeddedDatabase> database, Environment environment) {
		this.database = StorageInitializer.jetStreamServers(environment).isEmpty() ? database.getIfAvailable() : null;
	}

	/** Cuts every connection and refuses new ones. */
	@PostMapping("/api/faults/outage")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	void outage(@RequestParam(defaultValue = "5") int seconds,
			@RequestParam(required = false) @Nullable Instance instance) {
		begin("outage", seconds, instance, FaultProxy::refuse);
	}

	/** Keeps connections open, and moves nothing over them. */
	@PostMapping("/api/faults/silence")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	void silence(@RequestParam(defaultValue = "10") int seconds,
			@RequestParam(required = false) @Nullable Instance instance) {
		begin("silence", seconds, instance, FaultProxy::silence);
	}

	/** Lets A's next write commit, and cuts its connection before the reply. */
	@PostMapping("/api/faults/lost-reply")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	synchronized void loseReply() {
		restore();
		this.lostReply = link(Instance.A).cutAfterCommit(WRITE);
	}

	// So that the queues can drain.
	@EventListener(ContextClosedEvent.class)
	void restoreAtShutdown() {
		if (this.database != null) {
			restore();
		}
	}

	@DeleteMapping("/api/faults")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	synchronized void restore() {
		this.current = null;
		this.lostReply = null;
		for (Instance instance : Instance.values()) {
			link(instance).disarm();
			link(instance).restore();
		}
	}

	synchronized @Nullable State state() {
		if (this.database == null) {
			return null;
		}
		if (this.current != null) {
			return new State(this.current.name(), TimeUnit.NANOSECONDS.toMillis(this.current.end() - System.nanoTime()),
					this.current.instance());
		}
		return new State((this.lostReply != null && !this.lostReply.hasHappened()) ? "lost-reply" : "none", 0, null);
	}

	private FaultProxy link(Instance instance) {
		if (this.database == null) {
			throw new ResponseStatusException(HttpStatus.NOT_FOUND, "Only a bus in the embedded database has switches");
		}
		return this.database.link(instance);
	}

	private synchronized void begin(String name, int seconds, @Nullable Instance only, Consumer<FaultProxy> action) {
		BadInput.requireRange("seconds", seconds, MAX_SECONDS);
		restore();
		((only != null) ? Stream.of(only) : Stream.of(Instance.values())).map(this::link).forEach(action);
		Break begun = new Break(name, System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds), only);
		this.current = begun;
		CompletableFuture.delayedExecutor(seconds, TimeUnit.SECONDS).execute(() -> end(begun));
	}

	private synchronized void end(Break ended) {
		if (ended.equals(this.current)) {
			restore();
		}
	}

	private record Break(String name, long end, @Nullable Instance instance) {
	}

	record State(String name, long millisLeft, @Nullable Instance instance) {
	}

}
