package dev.fastbus.web.sse;

import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.ReceivedMessage;
import org.jspecify.annotations.Nullable;

import org.springframework.util.Assert;

/**
 * The application's code that decides what one client sees.
 *
 * @param filter picks its messages
 * @param mapper gives their data, if that is not the whole message
 * @param snapshot gives the current state, if it gets that
 */
record View(Predicate<ReceivedMessage> filter,
		@Nullable Function<? super ReceivedMessage, ? extends @Nullable Object> mapper,
		@Nullable Supplier<? extends @Nullable Object> snapshot) {

	static final View EVERYTHING = new View((message) -> true, null, null);

	View withFilter(Predicate<? super ReceivedMessage> filter) {
		Assert.notNull(filter, "The filter must not be null");
		return new View(this.filter.and(filter), this.mapper, this.snapshot);
	}

	// A second one could bring back what the first was there to hide.
	View withMapper(Function<? super ReceivedMessage, ? extends @Nullable Object> mapper) {
		Assert.notNull(mapper, "The mapper must not be null");
		Assert.state(this.mapper == null, "These streams have a mapper already");
		return new View(this.filter, mapper, this.snapshot);
	}

	View withSnapshot(Supplier<? extends @Nullable Object> snapshot) {
		Assert.notNull(snapshot, "The snapshot supplier must not be null");
		return new View(this.filter, this.mapper, snapshot);
	}

}
