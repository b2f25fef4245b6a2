package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.BroadcastListener;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.CannotLoadBeanClassException;
import org.springframework.beans.factory.config.BeanDefinition;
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

	// A scoped proxy is a singleton, but finds no target on a listener's thread.
	private static final Set<String> WEB_SCOPES = Set.of("request", "session", "websocket");

	private final ConfigurableListableBeanFactory beans;

	private final Map<String, ListenerBean> registered = new ConcurrentHashMap<>();

	private final Set<String> checkedNonSingletons = ConcurrentHashMap.newKeySet();

	// A bean's declared type may hide its listeners, and so may a JDK proxy.
	private final Map<String, Class<?>> createdTypes = new ConcurrentHashMap<>();

	private final int phase;

	private final KeepAlive keepAlive = new KeepAlive();

	private boolean createdDuringPass;

	private volatile boolean scanned;

	private volatile boolean running;

	public ListenerRegistrar(ConfigurableListableBeanFactory beans, int phase) {
		this.beans = beans;
		this.phase = phase;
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
		List<ListenerBean> found = new ArrayList<>();
		synchronized (this) {
			this.createdDuringPass = false;
		}
		do {
			for (String name : this.beans.getBeanNamesForType(Object.class)) {
				if (!this.registered.containsKey(name)) {
					registerFound(name).ifPresent(found::add);
				}
			}
		}
		while (!endScan());
		found.forEach((listeners) -> subscribe(listeners, false));
	}

	// A lazy bean that was passed over may have been created since, on any thread.
	private synchronized boolean endScan() {
		this.scanned = !this.createdDuringPass;
		this.createdDuringPass = false;
		if (this.scanned) {
			this.createdTypes.clear();
		}
		return this.scanned;
	}

	private synchronized boolean leaveToScan(String name, Class<?> type) {
		if (!this.scanned && !type.equals(this.createdTypes.put(name, type))) {
			this.createdDuringPass = true;
		}
		return !this.scanned;
	}

	private Optional<ListenerBean> registerFound(String name) {
		List<Declaration> declarations = declarations(name, typeOf(name));
		if (declarations.isEmpty()) {
			return Optional.empty();
		}
		BeanDefinition definition = definitionOf(name);
		if (!this.beans.isSingleton(name)
				|| (definition != null && WEB_SCOPES.contains(String.valueOf(definition.getScope())))) {
			throw declarations.get(0).invalid("Its bean must be a singleton");
		}
		return Optional.of(register(name, declarations, this.beans.getBean(name)));
	}

	@Override
	public Object postProcessAfterInitialization(Object bean, String name) {
		if (!this.beans.containsBeanDefinition(name)) {
			return bean;
		}
		if (!this.beans.getMergedBeanDefinition(name).isSingleton()) {
			reportIfListener(name, bean);
		}
		else if (!leaveToScan(name, AopProxyUtils.ultimateTargetClass(bean))) {
			listenLate(name, bean);
		}
		return bean;
	}

	private void reportIfListener(String name, Object bean) {
		if (this.checkedNonSingletons.add(name)
				&& !declarations(name, AopProxyUtils.ultimateTargetClass(bean)).isEmpty()) {
			logger.error("The @BroadcastListener methods of '{}' are never called: the bean must be a singleton", name);
		}
	}

	// Creation can fail here or in a later post-processor. Spring then makes another
	// object under the same name, and that is the one to call.
	private void listenLate(String name, Object bean) {
		if (this.registered.containsKey(name) && this.beans.containsSingleton(name)) {
			return;
		}
		List<Declaration> declarations = declarations(name, AopProxyUtils.ultimateTargetClass(bean));
		if (declarations.isEmpty()) {
			return;
		}
		forget(name);
		try {
			subscribe(register(name, declarations, bean), true);
		}
		catch (RuntimeException | Error ex) {
			forget(name);
			throw ex;
		}
		keepAliveIfListening();
	}

	private void forget(String name) {
		ListenerBean listeners = this.registered.remove(name);
		if (listeners != null) {
			listeners.close();
		}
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

	private @Nullable BeanDefinition definitionOf(String name) {
		String target = ScopedProxyUtils.getTargetBeanName(name);
		String defined = this.beans.containsBeanDefinition(target) ? target : name;
		return this.beans.containsBeanDefinition(defined) ? this.beans.getMergedBeanDefinition(defined) : null;
	}

	private List<Declaration> declarations(String name, @Nullable Class<?> type) {
		if (type == null || ScopedProxyUtils.isScopedTarget(name)) {
			return List.of();
		}
		return Declaration.findAll(name, ClassUtils.getUserClass(type), definitionOf(name));
	}

	private ListenerBean register(String name, List<Declaration> declarations, Object bean) {
		Buses buses = this.beans.getBean(Buses.class);
		ListenerBean listeners = new ListenerBean(ListenerGroups.of(declarations.stream()
			.map((declaration) -> new ListenerMethod(declaration, bean, this::resolve, buses))
			.toList()));
		this.registered.put(name, listeners);
		listeners.groups().forEach(this::checkDurable);
		return listeners;
	}

	private void checkDurable(ListenerGroup group) {
		String name = group.durable();
		if (name == null) {
			return;
		}
		List<String> namesakes = this.registered.values()
			.stream()
			.flatMap((listeners) -> listeners.groups().stream())
			.filter((other) -> name.equals(other.durable()) && other.bus().equals(group.bus()))
			.map(ListenerGroup::name)
			.toList();
		if (namesakes.size() > 1) {
			throw new FastbusException("The @BroadcastListener methods " + String.join(" and ", namesakes)
					+ " are both durable = '" + name + "'; each needs a name of its own");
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

	private void subscribe(ListenerBean listeners, boolean createdLate) {
		listeners.buses().forEach((bus) -> subscribe(listeners, bus, createdLate));
	}

	private void subscribe(ListenerBean listeners, DefaultBus bus, boolean createdLate) {
		// From before this process could send, so listeners hear what beans send as they
		// are created.
		CompletableFuture<Position> start = bus.store().log().ready().toCompletableFuture();
		if (start.isDone()) {
			listeners.subscribe(bus, createdLate ? bus.subscriptions().head() : start.join());
			return;
		}
		start.thenAccept((head) -> listeners.subscribe(bus, head)).exceptionally((ex) -> {
			if (this.running) {
				logger.error("Could not start the listeners {}", listeners, ex);
			}
			return null;
		});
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
		return this.phase;
	}

}
