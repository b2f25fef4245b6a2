package dev.fastbus.support;

import org.jspecify.annotations.Nullable;

/**
 * Checks what applications pass in.
 */
public final class Arguments {

	private Arguments() {
	}

	public static <T> T require(@Nullable T value, String name) {
		if (value == null) {
			throw new IllegalArgumentException("The " + name + " must not be null");
		}
		return value;
	}

}
