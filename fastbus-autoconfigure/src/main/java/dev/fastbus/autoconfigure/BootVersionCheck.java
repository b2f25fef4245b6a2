package dev.fastbus.autoconfigure;

import org.jspecify.annotations.Nullable;

import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.Ordered;

/**
 * Stops start-up on an older Spring Boot, before a missing class does. So it uses only
 * what those versions have too.
 */
final class BootVersionCheck implements ApplicationContextInitializer<ConfigurableApplicationContext>, Ordered {

	@Override
	public void initialize(ConfigurableApplicationContext context) {
		check(SpringBootVersion.getVersion());
	}

	static void check(@Nullable String version) {
		if (version != null && version.matches("[1-3]\\..*")) {
			throw new OldBootException(version);
		}
	}

	@Override
	public int getOrder() {
		return HIGHEST_PRECEDENCE;
	}

	static final class OldBootException extends IllegalStateException {

		private static final long serialVersionUID = 1L;

		OldBootException(String version) {
			super("fastbus needs Spring Boot 4, but this application runs on " + version + ".");
		}

	}

	static final class Analyzer extends AbstractFailureAnalyzer<OldBootException> {

		@Override
		protected FailureAnalysis analyze(Throwable rootFailure, OldBootException cause) {
			return new FailureAnalysis(cause.getMessage(), null, cause);
		}

	}

}
