package dev.fastbus.listener;

import java.lang.reflect.Type;
import java.util.List;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import org.jspecify.annotations.Nullable;

import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.ReflectionHints;
import org.springframework.beans.factory.aot.BeanRegistrationAotContribution;
import org.springframework.beans.factory.aot.BeanRegistrationAotProcessor;
import org.springframework.beans.factory.support.RegisteredBean;
import org.springframework.util.ClassUtils;

/**
 * Registers runtime hints for calling {@link BroadcastListener} methods and for reading
 * their payloads from JSON.
 */
final class ListenerAotProcessor implements BeanRegistrationAotProcessor {

	private final BindingReflectionHintsRegistrar binding = new BindingReflectionHintsRegistrar();

	@Override
	public @Nullable BeanRegistrationAotContribution processAheadOfTime(RegisteredBean bean) {
		List<Declaration> declarations = Declaration.findAll(bean.getBeanName(),
				ClassUtils.getUserClass(bean.getBeanClass()), bean.getMergedBeanDefinition());
		if (declarations.isEmpty()) {
			return null;
		}
		return (generation, code) -> declarations
			.forEach((declaration) -> register(generation.getRuntimeHints().reflection(), declaration));
	}

	private void register(ReflectionHints hints, Declaration declaration) {
		hints.registerMethod(declaration.method(), ExecutableMode.INVOKE);
		hints.registerMethod(ListenerMethod.inInterface(declaration), ExecutableMode.INVOKE);
		Type element = declaration.batchElementType();
		for (Type type : (element != null) ? List.of(element) : declaration.parameterTypes()) {
			if (!type.equals(ReceivedMessage.class) && !type.equals(Gap.class)) {
				this.binding.registerReflectionHints(hints, type);
			}
		}
	}

}
