package dev.fastbus.autoconfigure;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import dev.fastbus.autoconfigure.FastbusProperties.Store;

import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Matches if {@code fastbus.store} names a store. A value that names none stops start-up.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Conditional(ConditionalOnStore.Chosen.class)
@interface ConditionalOnStore {

	Store value();

	final class Chosen extends SpringBootCondition {

		@Override
		public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
			EarlyProperties properties = new EarlyProperties(context.getEnvironment());
			if (!properties.isEnabled()) {
				return ConditionOutcome.noMatch("fastbus.enabled is false");
			}
			Store wanted = metadata.getAnnotations().get(ConditionalOnStore.class).getEnum("value", Store.class);
			Store chosen = properties.store();
			return new ConditionOutcome(chosen == wanted, "fastbus.store is " + chosen);
		}

	}

}
