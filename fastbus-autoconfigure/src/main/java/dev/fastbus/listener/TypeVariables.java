package dev.fastbus.listener;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.core.ResolvableType;

/**
 * What the type variables of a bean's class stand for, by its superclasses and by the
 * bean's definition. Spring's resolver goes only from a type up to its supertypes, but a
 * {@code Handler<T>} may be declared as the {@code Consumer<Item>} that it implements.
 */
final class TypeVariables {

	private final Map<Type, Type> bindings = new HashMap<>();

	TypeVariables(Class<?> beanType, @Nullable BeanDefinition definition) {
		inherit(beanType);
		if (definition instanceof RootBeanDefinition root) {
			declare(root.getResolvableType());
			Method factory = root.getResolvedFactoryMethod();
			if (factory != null) {
				declare(ResolvableType.forMethodReturnType(factory));
			}
		}
	}

	private void inherit(@Nullable Type type) {
		if (type instanceof ParameterizedType generic) {
			Type[] variables = ((Class<?>) generic.getRawType()).getTypeParameters();
			for (int i = 0; i < variables.length; i++) {
				Type argument = generic.getActualTypeArguments()[i];
				// An inner class that extends its outer one binds a variable to itself.
				if (!argument.equals(variables[i])) {
					this.bindings.putIfAbsent(variables[i], argument);
				}
			}
			inherit(generic.getRawType());
		}
		else if (type instanceof Class<?> plain) {
			inherit(plain.getGenericSuperclass());
			Stream.of(plain.getGenericInterfaces()).forEach(this::inherit);
		}
	}

	private void declare(ResolvableType declared) {
		ResolvableType product = declared.as(FactoryBean.class).getGeneric();
		ResolvableType type = (product.resolve() != null) ? product : declared;
		match(type.toClass().getTypeParameters(), type);
	}

	private void match(Type[] patterns, ResolvableType actual) {
		for (int i = 0; i < patterns.length; i++) {
			match(patterns[i], actual.getGeneric(i));
		}
	}

	private void match(Type pattern, ResolvableType actual) {
		Type inherited = this.bindings.get(pattern);
		if (inherited != null) {
			match(inherited, actual);
		}
		else if (pattern instanceof ParameterizedType generic && generic.getRawType().equals(actual.resolve())) {
			match(generic.getActualTypeArguments(), actual);
		}
		else if (pattern instanceof TypeVariable && actual.resolve() != null
				&& !(actual.getType() instanceof TypeVariable)) {
			this.bindings.put(pattern, resolve(actual.getType()));
		}
	}

	/**
	 * Replaces the variables and wildcards in a type.
	 * @param type a type from the bean's class
	 * @return the type, with its bound for a variable that nothing fixes
	 */
	Type resolve(Type type) {
		if (type instanceof TypeVariable) {
			Type bound = this.bindings.get(type);
			return (bound != null) ? resolve(bound) : ResolvableType.forType(type).toClass();
		}
		if (type instanceof WildcardType wildcard) {
			return resolve(wildcard.getUpperBounds()[0]);
		}
		if (type instanceof GenericArrayType array) {
			Type component = resolve(array.getGenericComponentType());
			return (component instanceof Class<?> plain) ? plain.arrayType() : new ArrayOf(component);
		}
		if (type instanceof ParameterizedType generic) {
			ResolvableType[] arguments = Stream.of(generic.getActualTypeArguments())
				.map((argument) -> ResolvableType.forType(resolve(argument)))
				.toArray(ResolvableType[]::new);
			return ResolvableType.forClassWithGenerics((Class<?>) generic.getRawType(), arguments).getType();
		}
		return type;
	}

	private record ArrayOf(Type getGenericComponentType) implements GenericArrayType {

		@Override
		public String toString() {
			return this.getGenericComponentType.getTypeName() + "[]";
		}

	}

}
