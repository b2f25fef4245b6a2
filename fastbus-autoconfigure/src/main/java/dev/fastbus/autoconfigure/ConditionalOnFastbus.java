package dev.fastbus.autoconfigure;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Matches unless {@code fastbus.enabled} is {@code false}. A misspelt value matches, and
 * then fails to bind, instead of turning the bus off without a word.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Conditional(ConditionalOnFastbus.Enabled.class)
@interface ConditionalOnFastbus {

	final class Enabled extends SpringBootCondition {

		@Override
		public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
			boolean enabled = new EarlyProperties(context.getEnvironment()).isEnabled();
			return new ConditionOutcome(enabled, "fastbus.enabled is " + (enabled ? "not false" : "false"));
		}

	}

}
