package dev.fastbus.listener;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;

import org.reactivestreams.FlowAdapters;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;

import org.springframework.util.ClassUtils;

/**
 * Waits for the work that a listener method returns: a future or a publisher.
 */
final class AsyncResults {

	private static final boolean REACTIVE_STREAMS = isPresent("org.reactivestreams.FlowAdapters");

	private static final boolean REACTOR = isPresent("reactor.core.publisher.Flux");

	private AsyncResults() {
	}

	static boolean canAwait(Class<?> type) {
		return CompletionStage.class.isAssignableFrom(type) || Future.class.isAssignableFrom(type)
				|| Flow.Publisher.class.isAssignableFrom(type)
				|| (REACTIVE_STREAMS && ReactiveStreams.isPublisher(type));
	}

	/**
	 * Waits for the end of the work, and ignores its values.
	 * @param result an object of a type that {@link #canAwait} accepts
	 * @throws ExecutionException if the work failed
	 * @throws InterruptedException if the wait was cut short, which cancels a publisher
	 * or a plain future
	 */
	static void await(Object result) throws ExecutionException, InterruptedException {
		Future<?> end = endOf(result);
		try {
			end.get();
		}
		catch (InterruptedException ex) {
			end.cancel(true);
			throw ex;
		}
	}

	private static Future<?> endOf(Object result) {
		// First, since a minimal stage is a future that refuses to be waited for.
		if (result instanceof CompletionStage<?> stage) {
			return endOf(stage);
		}
		if (result instanceof Future<?> future) {
			return future;
		}
		Completion completion = new Completion();
		Flow.Publisher<?> publisher = (result instanceof Flow.Publisher<?> flow) ? flow
				: ReactiveStreams.toFlow(result);
		publisher.subscribe(completion);
		return completion.end;
	}

	private static Future<?> endOf(CompletionStage<?> stage) {
		CompletableFuture<Boolean> end = new CompletableFuture<>();
		stage.handle((value, failure) -> (failure != null) ? end.completeExceptionally(failure) : end.complete(true));
		return end;
	}

	private static boolean isPresent(String name) {
		return ClassUtils.isPresent(name, AsyncResults.class.getClassLoader());
	}

	private static final class Completion implements Flow.Subscriber<Object> {

		private final CompletableFuture<Boolean> end = new CompletableFuture<>();

		@Override
		public void onSubscribe(Flow.Subscription subscription) {
			Future<?> unused = this.end.whenComplete((value, failure) -> {
				if (this.end.isCancelled()) {
					subscription.cancel();
				}
			});
			subscription.request(Long.MAX_VALUE);
		}

		@Override
		public void onNext(Object item) {
		}

		@Override
		public void onError(Throwable failure) {
			this.end.completeExceptionally(failure);
		}

		@Override
		public void onComplete() {
			this.end.complete(true);
		}

	}

	/**
	 * Loaded only if that library is present.
	 */
	private static final class ReactiveStreams {

		static boolean isPublisher(Class<?> type) {
			return Publisher.class.isAssignableFrom(type);
		}

		static Flow.Publisher<?> toFlow(Object result) {
			Publisher<?> publisher = (Publisher<?>) result;
			return FlowAdapters.toFlowPublisher(REACTOR ? Reactor.withThreadLocals(publisher) : publisher);
		}

	}

	/**
	 * Loaded only if that library is present.
	 */
	private static final class Reactor {

		// Carries the message's trace to the threads that the work moves to.
		static Publisher<?> withThreadLocals(Publisher<?> publisher) {
			return Flux.from(publisher).contextCapture();
		}

	}

}
