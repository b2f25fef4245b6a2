package dev.fastbus.autoconfigure;

import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/**
 * Reads properties that are needed before any bean exists. It reads them as binding later
 * will, which {@code @ConditionalOnProperty} doesn't for an empty or padded value.
 */
final class EarlyProperties {

	private final Binder binder;

	EarlyProperties(Environment environment) {
		this.binder = Binder.get(environment);
	}

	boolean isEnabled() {
		return !text("enabled").equalsIgnoreCase("false");
	}

	/** Returns the stripped value of a property under {@code fastbus.}, or empty text. */
	String text(String name) {
		return this.binder.bind("fastbus." + name, String.class).orElseGet(() -> "").strip();
	}

}
