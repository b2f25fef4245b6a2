package dev.fastbus.receive;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Applies a function to each of some values, all at once.
 */
final class Parallel {

	private Parallel() {
	}

	static <T, R> List<R> map(List<T> values, Function<T, R> function) {
		List<CompletableFuture<R>> results = values.stream()
			.map((value) -> CompletableFuture.supplyAsync(() -> function.apply(value),
					(task) -> new Thread(task).start()))
			.toList();
		return results.stream().map(CompletableFuture::join).toList();
	}

}
