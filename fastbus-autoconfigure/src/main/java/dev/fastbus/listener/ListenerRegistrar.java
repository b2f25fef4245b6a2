package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.BroadcastListener;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.log.DurableStore;
import dev.fastbus.log.LogReader;
import dev.fastbus.log.PayloadCodec;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.Subscriptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.CannotLoadBeanClassException;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.util.ClassUtils;

/**
 * Finds {@link BroadcastListener} methods when the context first starts, creating lazy
 * beans that have any, and subscribes them. From then on they stop and start with all
 * other subscriptions, and keep the JVM running.
 */
public final class ListenerRegistrar implements SmartLifecycle, BeanPostProcessor {

	private static final Logger logger = LoggerFactory.getLogger(ListenerRegistrar.class);

	private static final int PHASE = 200;

	private final ConfigurableListableBeanFactory beans;

	private final Set<String> registered = ConcurrentHashMap.newKeySet();

	private final Map<String, ListenerGroup> durable = new ConcurrentHashMap<>();

	// A bean's declared type may hide its listeners, and so may a JDK proxy.
	private final Map<String, Class<?>> createdTypes = new ConcurrentHashMap<>();

	private final KeepAlive keepAlive = new KeepAlive();

	private volatile boolean scanned;

	private volatile boolean running;

	public ListenerRegistrar(ConfigurableListableBeanFactory beans) {
		this.beans = beans;
	}

	@Override
	public void start() {
		this.running = true;
		if (!this.scanned) {
			scan();
		}
		keepAliveIfListening();
	}

	private void scan() {
		List<ListenerGroup> groups = new ArrayList<>();
		int before;
		do {
			// Creating one lazy bean may create others that were passed over.
			before = this.registered.size();
			for (String name : this.beans.getBeanNamesForType(Object.class)) {
				groups.addAll(register(name, typeOf(name), null));
			}
		}
		while (this.registered.size() > before);
		this.scanned = true;
		this.createdTypes.clear();
		subscribe(groups, false);
	}

	@Override
	public Object postProcessAfterInitialization(Object bean, String name) {
		if (this.beans.containsBeanDefinition(name) && this.beans.getMergedBeanDefinition(name).isSingleton()) {
			Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
			if (this.scanned) {
				subscribe(register(name, type, bean), true);
				keepAliveIfListening();
			}
			else {
				this.createdTypes.put(name, type);
			}
		}
		return bean;
	}

	private void keepAliveIfListening() {
		synchronized (this.keepAlive) {
			if (this.running && !this.registered.isEmpty()) {
				this.keepAlive.start();
			}
		}
	}

	private @Nullable Class<?> typeOf(String name) {
		try {
			String target = ScopedProxyUtils.getTargetBeanName(name);
			if (this.beans.containsBeanDefinition(target)) {
				return AutoProxyUtils.determineTargetClass(this.beans, target);
			}
			Class<?> created = this.beans.isFactoryBean(name) ? null : this.createdTypes.get(name);
			return (created != null) ? created : AutoProxyUtils.determineTargetClass(this.beans, name);
		}
		catch (CannotLoadBeanClassException ex) {
			// A lazy bean that can never be created has no listeners.
			return null;
		}
	}

	private List<ListenerGroup> register(String name, @Nullable Class<?> type, @Nullable Object created) {
		if (type == null || ScopedProxyUtils.isScopedTarget(name)) {
			return List.of();
		}
		List<Declaration> declarations = Declaration.findAll(name, ClassUtils.getUserClass(type));
		if (declarations.isEmpty() || !this.registered.add(name)) {
			return List.of();
		}
		if (created == null && !this.beans.isSingleton(name)) {
			throw declarations.get(0).invalid("Its bean must be a singleton");
		}
		Object bean = (created != null) ? created : this.beans.getBean(name);
		PayloadCodec codec = this.beans.getBean(PayloadCodec.class);
		List<ListenerGroup> groups = ListenerGroups.of(declarations.stream()
			.map((declaration) -> new ListenerMethod(declaration, bean, this::resolve, codec))
			.toList());
		groups.forEach(this::checkDurable);
		return groups;
	}

	private void checkDurable(ListenerGroup group) {
		String name = group.durable();
		if (name == null) {
			return;
		}
		ListenerGroup other = this.durable.putIfAbsent(name, group);
		if (other != null) {
			throw new FastbusException("The @BroadcastListener methods " + other.name() + " and " + group.name()
					+ " are both durable = '" + name + "'; each needs a name of its own");
		}
		if (this.beans.getBeanNamesForType(DurableStore.class).length == 0) {
			throw new FastbusException(group.name() + " is durable, but this message log cannot keep positions");
		}
	}

	private String resolve(String text) {
		String resolved = Objects.requireNonNullElse(this.beans.resolveEmbeddedValue(text), "");
		// Without a placeholder configurer, Spring leaves what it cannot resolve in
		// place.
		if (resolved.contains("${") && !text.contains("\\${")) {
			throw new IllegalArgumentException("Could not resolve a placeholder in '" + text + "'");
		}
		return resolved;
	}

	private void subscribe(List<ListenerGroup> groups, boolean createdLate) {
		if (groups.isEmpty()) {
			return;
		}
		Subscriptions plain = this.beans.getBean(Subscriptions.class);
		DurableSubscriptions durable = this.beans.getBeanProvider(DurableSubscriptions.class).getIfAvailable();
		// From before this process could send, so listeners hear what beans send as they
		// are created.
		CompletableFuture<Position> start = this.beans.getBean(LogReader.class).ready().toCompletableFuture();
		if (start.isDone()) {
			subscribe(groups, createdLate ? plain.head() : start.join(), plain, durable);
			return;
		}
		start.thenAccept((head) -> subscribe(groups, head, plain, durable)).exceptionally((ex) -> {
			if (this.running) {
				logger.error("Could not start the listeners {}", groups.stream().map(ListenerGroup::name).toList(), ex);
			}
			return null;
		});
	}

	private static void subscribe(List<ListenerGroup> groups, Position head, Subscriptions plain,
			@Nullable DurableSubscriptions durable) {
		for (ListenerGroup group : groups) {
			String name = group.durable();
			if (name != null) {
				Objects.requireNonNull(durable).follow(name, group.pattern(), head, group);
			}
			else {
				plain.follow(group.name(), group.pattern(), head, group);
			}
		}
	}

	@Override
	public void stop() {
		this.running = false;
		this.keepAlive.stop();
	}

	@Override
	public boolean isRunning() {
		return this.running;
	}

	@Override
	public int getPhase() {
		return PHASE;
	}

}
