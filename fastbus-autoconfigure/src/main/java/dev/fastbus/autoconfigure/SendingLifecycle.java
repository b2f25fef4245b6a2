package dev.fastbus.autoconfigure;

import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bus;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.beans.factory.BeanNameAware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.TaskScheduler;

/**
 * Starts and stops sending with the context.
 * <p>
 * An executor that awaits its tasks does so only when it is destroyed, which is after all
 * lifecycle phases. So when the context closes, sending ends with the destruction of this
 * bean, which comes after that of those who send, and before that of the error handlers.
 */
final class SendingLifecycle implements SmartLifecycle, BeanNameAware, DisposableBean {

	private final Buses buses;

	private final ConfigurableApplicationContext context;

	private String name = "";

	private volatile boolean running;

	SendingLifecycle(Buses buses, ConfigurableApplicationContext context) {
		this.buses = buses;
		this.context = context;
	}

	@Override
	public void setBeanName(String name) {
		this.name = name;
	}

	@Override
	public void start() {
		this.buses.all().forEach(DefaultBus::open);
		this.running = true;
	}

	@Override
	public void stop() {
		this.running = false;
		if (!this.context.isClosed()) {
			this.buses.stop();
			return;
		}
		orderDestruction(this.context.getBeanFactory());
		this.buses.together((bus) -> bus.outboxes().prepareStop());
		// A lazy bean can't be created once destruction has begun.
		this.context.getBeanProvider(JsonMapper.class).getIfUnique();
	}

	private void orderDestruction(ConfigurableListableBeanFactory beans) {
		Set<String> senders = new LinkedHashSet<>(namesOf(Executor.class));
		senders.addAll(namesOf(TaskScheduler.class));
		for (String handler : namesOf(BroadcastErrorHandler.class)) {
			// One that needs an executor is destroyed before it, whatever is said here.
			if (Collections.disjoint(withDependencies(handler, new HashSet<>()), senders)) {
				beans.registerDependentBean(handler, this.name);
			}
		}
		Stream.of(Broadcaster.class, Bus.class)
			.flatMap((type) -> namesOf(type).stream())
			.forEach((bean) -> senders.addAll(List.of(beans.getDependentBeans(bean))));
		senders.removeAll(withDependencies(this.name, new HashSet<>()));
		senders.forEach((sender) -> beans.registerDependentBean(this.name, sender));
	}

	private List<String> namesOf(Class<?> type) {
		return List.of(this.context.getBeanNamesForType(type, false, false));
	}

	private Set<String> withDependencies(String bean, Set<String> found) {
		if (found.add(bean)) {
			for (String dependency : this.context.getBeanFactory().getDependenciesForBean(bean)) {
				withDependencies(dependency, found);
			}
		}
		return found;
	}

	@Override
	public boolean isRunning() {
		return this.running;
	}

	@Override
	public int getPhase() {
		return Phases.SENDING;
	}

	@Override
	public void destroy() {
		this.buses.stop();
	}

}
