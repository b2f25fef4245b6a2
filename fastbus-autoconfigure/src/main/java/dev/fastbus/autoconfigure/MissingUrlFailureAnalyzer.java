package dev.fastbus.autoconfigure;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.BeanCreationException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/**
 * Explains a missing database URL. Spring Boot's data source fails before fastbus looks
 * for one, and its analyzer, which this one precedes, recommends databases that fastbus
 * cannot use.
 */
@Order(0)
final class MissingUrlFailureAnalyzer extends AbstractFailureAnalyzer<BeanCreationException> {

	// The class is not public.
	private static final String BOOTS_FAILURE = "DataSourceBeanCreationException";

	private final Environment environment;

	MissingUrlFailureAnalyzer(Environment environment) {
		this.environment = environment;
	}

	@Override
	protected @Nullable FailureAnalysis analyze(Throwable rootFailure, BeanCreationException cause) {
		if (!BOOTS_FAILURE.equals(cause.getMostSpecificCause().getClass().getSimpleName())
				|| StringUtils.hasText(this.environment.getProperty("spring.datasource.url"))
				|| !new EarlyProperties(this.environment).isEnabled()) {
			return null;
		}
		return new FailureAnalysis("fastbus needs a database, but spring.datasource.url is not set.",
				"Set it to a URL such as jdbc:postgresql://localhost/shop, or activate the profile that does. "
						+ "A test can run without a database under fastbus.store=memory.",
				cause);
	}

}
