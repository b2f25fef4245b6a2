package dev.fastbus.event;

import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

import reactor.core.publisher.Flux;

import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.util.ClassUtils;

/**
 * Keeps the events that a listener returns in its {@link ListenerScope}. Those of a
 * future or a publisher come later, and on any thread.
 */
final class ReturnedEvents {

	private static final boolean REACTOR = ClassUtils.isPresent("reactor.core.publisher.Flux",
			ReturnedEvents.class.getClassLoader());

	private ReturnedEvents() {
	}

	/**
	 * Publishes a listener's result.
	 * @param spring does that as Spring would
	 * @param failed hears of a result that ends in an error
	 */
	static void publish(Object result, Consumer<Object> spring, Consumer<Throwable> failed) {
		Consumer<Object> inScope = (value) -> ListenerScope.run(true, () -> spring.accept(value));
		if (!ListenerScope.isActive()) {
			spring.accept(result);
		}
		else if (result instanceof CompletionStage<?> stage) {
			stage.thenAccept((value) -> Optional.ofNullable(value).ifPresent(inScope))
				.whenComplete((done, failure) -> Optional.ofNullable(failure).ifPresent(failed));
		}
		else if (!REACTOR || !Reactor.subscribe(result, inScope, failed)) {
			spring.accept(result);
		}
	}

	/**
	 * Loaded only if that library is present.
	 */
	private static final class Reactor {

		static boolean subscribe(Object result, Consumer<Object> values, Consumer<Throwable> failed) {
			ReactiveAdapter adapter = ReactiveAdapterRegistry.getSharedInstance().getAdapter(result.getClass());
			if (adapter != null) {
				Flux.from(adapter.toPublisher(result)).subscribe(values, failed);
			}
			return adapter != null;
		}

	}

}
