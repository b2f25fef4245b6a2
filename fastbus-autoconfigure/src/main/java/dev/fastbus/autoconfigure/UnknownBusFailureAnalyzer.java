package dev.fastbus.autoconfigure;

import java.util.List;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bus;
import dev.fastbus.DurableListeners;
import dev.fastbus.Receiver;
import dev.fastbus.bus.Buses;
import dev.fastbus.test.TestBus;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.InjectionPoint;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.UnsatisfiedDependencyException;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;

/**
 * Explains a {@code @Qualifier} that names no bus, which Spring reports as any missing
 * bean.
 */
@Order(0)
final class UnknownBusFailureAnalyzer extends AbstractFailureAnalyzer<NoSuchBeanDefinitionException> {

	private static final List<Class<?>> PARTS = List.of(Bus.class, Broadcaster.class, Receiver.class,
			BroadcastHistory.class, DurableListeners.class, BroadcastRetention.class, TestBus.class);

	private final Environment environment;

	UnknownBusFailureAnalyzer(Environment environment) {
		this.environment = environment;
	}

	@Override
	protected @Nullable FailureAnalysis analyze(Throwable rootFailure, NoSuchBeanDefinitionException cause) {
		InjectionPoint point = innermostInjection(rootFailure);
		Qualifier qualifier = (point != null) ? point.getAnnotation(Qualifier.class) : null;
		if (point == null || qualifier == null
				|| PARTS.stream().noneMatch((part) -> part.isAssignableFrom(point.getDeclaredType()))) {
			return null;
		}
		List<String> known = Stream
			.concat(Stream.of(Bus.DEFAULT_NAME), new NamedBuses(this.environment).names().stream())
			.toList();
		if (known.contains(qualifier.value())) {
			return null;
		}
		return new FailureAnalysis(Buses.describeUnknown(qualifier.value(), known), "Correct the @Qualifier of " + point
				+ " in " + point.getMember().getDeclaringClass().getName() + ", or declare the bus.", cause);
	}

	private static @Nullable InjectionPoint innermostInjection(Throwable failure) {
		InjectionPoint point = null;
		for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
			if (cause instanceof UnsatisfiedDependencyException unsatisfied) {
				point = unsatisfied.getInjectionPoint();
			}
		}
		return point;
	}

}
