package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * Argument checks for the API's value types.
 */
final class Arguments {

	private Arguments() {
	}

	static <T> T notNull(@Nullable T value, String name) {
		if (value == null) {
			throw new IllegalArgumentException("The " + name + " must not be null");
		}
		return value;
	}

}
