package dev.fastbus.event;

import java.util.Set;
import java.util.TreeSet;

import dev.fastbus.BroadcastEvent;

import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotContribution;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.util.ClassUtils;

/**
 * Finds the {@link BroadcastEvent} types, and defines the beans that only they need.
 * Ahead of time it runs in the build alone, which keeps the definitions.
 */
public final class EventScanner implements BeanDefinitionRegistryPostProcessor, BeanFactoryInitializationAotProcessor {

	private final ConfigurableApplicationContext context;

	private final Set<String> found = new TreeSet<>();

	public EventScanner(ConfigurableApplicationContext context) {
		this.context = context;
	}

	@Override
	public void postProcessBeanDefinitionRegistry(BeanDefinitionRegistry registry) {
		if (AutoConfigurationPackages.has(this.context)) {
			AutoConfigurationPackages.get(this.context).forEach(this::scan);
		}
		if (this.found.isEmpty()) {
			return;
		}
		// By name, because generated code can't name a class that isn't public.
		RootBeanDefinition types = new RootBeanDefinition(EventTypes.class);
		types.getConstructorArgumentValues().addIndexedArgumentValue(0, this.found.toArray(String[]::new));
		define(registry, "fastbusEventTypes", types);
		define(registry, "fastbusEventListenerFactory", new RootBeanDefinition(ScopedListenerFactory.class));
	}

	private void scan(String basePackage) {
		ClassPathScanningCandidateComponentProvider scanner = new ClassPathScanningCandidateComponentProvider(false,
				this.context.getEnvironment()) {

			@Override
			protected boolean isCandidateComponent(AnnotatedBeanDefinition candidate) {
				return true;
			}

		};
		scanner.setResourceLoader(this.context);
		scanner.addIncludeFilter(new AnnotationTypeFilter(BroadcastEvent.class));
		scanner.findCandidateComponents(basePackage)
			.stream()
			.map((candidate) -> ((AnnotatedBeanDefinition) candidate).getMetadata())
			.filter((type) -> !type.isAnnotation())
			.forEach((type) -> this.found.add(type.getClassName()));
	}

	private static void define(BeanDefinitionRegistry registry, String name, RootBeanDefinition definition) {
		definition.setAutowireMode(AbstractBeanDefinition.AUTOWIRE_CONSTRUCTOR);
		registry.registerBeanDefinition(name, definition);
	}

	@Override
	public BeanFactoryInitializationAotContribution processAheadOfTime(ConfigurableListableBeanFactory beans) {
		return (generation,
				code) -> this.found.forEach((name) -> new BindingReflectionHintsRegistrar().registerReflectionHints(
						generation.getRuntimeHints().reflection(),
						ClassUtils.resolveClassName(name, beans.getBeanClassLoader())));
	}

}
