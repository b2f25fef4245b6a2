package dev.fastbus.compatibility;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs a test once for each release, which it gets as a {@link Build}.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@MethodSource("dev.fastbus.compatibility.Build#releases")
@EnabledIfSystemProperty(named = "fastbus.test.releases", matches = "true",
		disabledReason = "Building releases needs git and the project's history: set -Dfastbus.test.releases=true")
@interface ForEachRelease {

}
