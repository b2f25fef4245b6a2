package dev.fastbus.event;

import java.lang.reflect.Method;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ApplicationListenerMethodAdapter;
import org.springframework.context.event.DefaultEventListenerFactory;
import org.springframework.context.event.EventListenerFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.transaction.annotation.RestrictedTransactionalEventListenerFactory;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalApplicationListenerMethodAdapter;
import org.springframework.transaction.event.TransactionalEventListenerFactory;

/**
 * Makes the listeners that Spring's own factories would, but ones that enter the
 * {@link ListenerScope}. Nothing else sees a listener return: a transactional one runs
 * long after the publication. A method that another factory wants is left to it.
 */
public final class ScopedListenerFactory implements EventListenerFactory, Ordered {

	private static final Set<Class<?>> SPRINGS = Set.of(DefaultEventListenerFactory.class,
			TransactionalEventListenerFactory.class, RestrictedTransactionalEventListenerFactory.class);

	private final ListableBeanFactory beans;

	public ScopedListenerFactory(ConfigurableListableBeanFactory beans) {
		this.beans = beans;
	}

	@Override
	public boolean supportsMethod(Method method) {
		return usualFactory(method).filter((factory) -> SPRINGS.contains(factory.getClass())).isPresent();
	}

	@Override
	public ApplicationListener<?> createApplicationListener(String beanName, Class<?> type, Method method) {
		// Made for its checks of the method, and to see which kind it is.
		ApplicationListener<?> usual = usualFactory(method).orElseThrow()
			.createApplicationListener(beanName, type, method);
		if (usual instanceof TransactionalApplicationListenerMethodAdapter transactional) {
			// Only the publishing instance sees a rollback.
			return (transactional.getTransactionPhase() == TransactionPhase.AFTER_ROLLBACK) ? usual
					: new Phased(beanName, type, method);
		}
		return new Plain(beanName, type, method);
	}

	private Optional<EventListenerFactory> usualFactory(Method method) {
		return this.beans.getBeansOfType(EventListenerFactory.class, false, false)
			.values()
			.stream()
			.filter((factory) -> !(factory instanceof ScopedListenerFactory) && factory.supportsMethod(method))
			.min(AnnotationAwareOrderComparator.INSTANCE);
	}

	@Override
	public int getOrder() {
		return HIGHEST_PRECEDENCE;
	}

	private static boolean isBroadcast(ApplicationEvent event) {
		return EventTypes.markedTypeOf(EventTypes.payloadOf(event)) != null;
	}

	private static final class Plain extends ApplicationListenerMethodAdapter {

		Plain(String beanName, Class<?> type, Method method) {
			super(beanName, type, method);
		}

		@Override
		public void processEvent(ApplicationEvent event) {
			ListenerScope.run(isBroadcast(event), () -> super.processEvent(event));
		}

		@Override
		protected void handleResult(Object result) {
			ReturnedEvents.publish(result, super::handleResult, this::handleAsyncError);
		}

	}

	private static final class Phased extends TransactionalApplicationListenerMethodAdapter {

		// Every instance has these too, and by the commit their scope has been left.
		private final Set<ApplicationEvent> publishedInScope = Collections
			.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

		Phased(String beanName, Class<?> type, Method method) {
			super(beanName, type, method);
		}

		@Override
		public void onApplicationEvent(ApplicationEvent event) {
			if (ListenerScope.isActive()) {
				this.publishedInScope.add(event);
			}
			super.onApplicationEvent(event);
		}

		@Override
		public void processEvent(ApplicationEvent event) {
			ListenerScope.run(this.publishedInScope.remove(event) || isBroadcast(event),
					() -> super.processEvent(event));
		}

		@Override
		protected void handleResult(Object result) {
			ReturnedEvents.publish(result, super::handleResult, this::handleAsyncError);
		}

	}

}
