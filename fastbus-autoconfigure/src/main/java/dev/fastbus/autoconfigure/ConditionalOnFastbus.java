package dev.fastbus.autoconfigure;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;

/**
 * Matches unless {@code fastbus.enabled} is {@code false}. A misspelt value matches, and
 * then fails to bind, instead of turning the bus off without a word.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ConditionalOnProperty(name = "fastbus.enabled", matchIfMissing = true)
@interface ConditionalOnFastbus {

}
