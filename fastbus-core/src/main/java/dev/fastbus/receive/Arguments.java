package dev.fastbus.receive;

import org.jspecify.annotations.Nullable;

/**
 * Checks what applications pass in.
 */
final class Arguments {

	private Arguments() {
	}

	static <T> T require(@Nullable T value, String name) {
		if (value == null) {
			throw new IllegalArgumentException("The " + name + " must not be null");
		}
		return value;
	}

}
