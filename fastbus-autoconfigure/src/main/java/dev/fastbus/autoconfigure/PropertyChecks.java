package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.List;

import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.util.unit.DataSize;

/**
 * Range checks whose errors name the property. Names are given without {@code fastbus.}.
 */
final class PropertyChecks {

	private static final Duration LONGEST_WAIT = Duration.ofDays(7);

	private PropertyChecks() {
	}

	static void check(boolean valid, String name, @Nullable Object value, String reason) {
		if (!valid) {
			throw invalid(name, value, reason);
		}
	}

	static InvalidConfigurationPropertyValueException invalid(String name, @Nullable Object value, String reason) {
		return new InvalidConfigurationPropertyValueException("fastbus." + name, value, reason);
	}

	/** Strips a value, and takes a blank one for none, as an unset variable leaves it. */
	static @Nullable String tidy(@Nullable String value) {
		return (value == null || value.isBlank()) ? null : value.strip();
	}

	/** Strips each value, and drops the blank ones. */
	static List<String> tidy(List<String> values) {
		return values.stream().map(String::strip).filter((value) -> !value.isEmpty()).toList();
	}

	static void positive(String name, long value) {
		check(value > 0, name, value, "It must be 1 or more.");
	}

	static void positive(String name, DataSize value) {
		check(value.toBytes() > 0, name, value, "It must be 1B or more.");
	}

	static void positive(String name, Duration value) {
		within(name, value, Duration.ofMillis(1));
	}

	static void notNegative(String name, Duration value) {
		within(name, value, Duration.ZERO);
	}

	private static void within(String name, Duration value, Duration least) {
		check(value.compareTo(least) >= 0 && value.compareTo(LONGEST_WAIT) <= 0, name, value,
				"It must be from " + DurationStyle.SIMPLE.print(least) + " to 7d.");
	}

}
