package dev.fastbus.listener;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

import dev.fastbus.BroadcastListener;
import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;

/**
 * A method that carries {@link BroadcastListener}.
 *
 * @param beanName the name of its bean
 * @param beanType the bean's class, behind any proxy
 * @param variables resolves the class's type variables
 * @param method the method
 * @param annotation the annotation
 */
record Declaration(String beanName, Class<?> beanType, TypeVariables variables, Method method,
		BroadcastListener annotation) {

	static List<Declaration> findAll(String beanName, Class<?> beanType, @Nullable BeanDefinition definition) {
		List<Declaration> found = new ArrayList<>();
		if (AnnotationUtils.isCandidateClass(beanType, BroadcastListener.class)) {
			MethodIntrospector.MetadataLookup<BroadcastListener> lookup = (method) -> AnnotatedElementUtils
				.findMergedAnnotation(method, BroadcastListener.class);
			MethodIntrospector.selectMethods(beanType, lookup)
				.forEach((method, annotation) -> found.add(new Declaration(beanName, beanType,
						new TypeVariables(beanType, definition), method, annotation)));
		}
		// Reflection's order differs between runs.
		found.sort(Comparator.comparing((Declaration declaration) -> declaration.method().getName())
			.thenComparing((declaration) -> declaration.method().toString()));
		return found;
	}

	List<Type> parameterTypes() {
		return Stream.of(this.method.getGenericParameterTypes()).map(this.variables::resolve).toList();
	}

	/**
	 * Returns what a batch method's list holds.
	 * @return the type, or {@code null} unless the only parameter is a {@code List} of
	 * one
	 */
	@Nullable Type batchElementType() {
		List<Type> types = parameterTypes();
		if (types.size() != 1 || !(types.get(0) instanceof ParameterizedType list)
				|| !list.getRawType().equals(List.class)) {
			return null;
		}
		Type element = list.getActualTypeArguments()[0];
		// Kotlin's List<T> is List<? extends T>.
		return (element instanceof WildcardType wildcard) ? wildcard.getUpperBounds()[0] : element;
	}

	FastbusException invalid(String why) {
		return new FastbusException("Invalid @BroadcastListener method " + this.beanType.getName() + "."
				+ this.method.getName() + " of bean '" + this.beanName + "': " + why);
	}

}
