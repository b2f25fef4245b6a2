package dev.fastbus.autoconfigure;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import dev.fastbus.Bus;

import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Matches if the default bus has the memory store, or may get it for an embedded
 * database. A value of {@code fastbus.store} that names no store stops start-up.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Conditional(ConditionalOnPossibleMemoryStore.Possible.class)
@interface ConditionalOnPossibleMemoryStore {

	final class Possible extends SpringBootCondition {

		@Override
		public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
			if (!new EarlyProperties(context.getEnvironment()).isEnabled()) {
				return ConditionOutcome.noMatch("fastbus.enabled is false");
			}
			boolean possible = StoreChoice.mayBeMemory(Bus.DEFAULT_NAME, context.getEnvironment(),
					context.getClassLoader());
			return new ConditionOutcome(possible, "the store " + (possible ? "may be" : "is not") + " memory");
		}

	}

}
