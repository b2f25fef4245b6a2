package dev.fastbus.listener;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.BatchHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableOptions;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.support.PayloadCodec;
import dev.fastbus.support.Text;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.aop.support.AopUtils;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * One {@link BroadcastListener} method of one bean, checked and ready to call.
 */
final class ListenerMethod {

	private static final Logger logger = LoggerFactory.getLogger(ListenerMethod.class);

	private final Declaration declaration;

	private final Object bean;

	private final String name;

	private final Method invocable;

	private final DefaultBus bus;

	private final ChannelPattern pattern;

	private final @Nullable String durable;

	private final DurableOptions options;

	private final boolean takesGap;

	private final boolean takesBatches;

	private final List<Function<ReceivedMessage, Object>> arguments = new ArrayList<>();

	/**
	 * Checks a method.
	 * @param declaration the method
	 * @param bean the bean, which may be a proxy
	 * @param placeholders resolves placeholders
	 * @param buses the application's buses
	 * @throws FastbusException if the method cannot be a listener
	 */
	ListenerMethod(Declaration declaration, Object bean, UnaryOperator<String> placeholders, Buses buses) {
		Method method = declaration.method();
		this.declaration = declaration;
		this.bean = bean;
		this.name = declaration.beanName() + "." + method.getName();
		this.takesGap = List.of(method.getParameterTypes()).equals(List.of(Gap.class));
		this.takesBatches = !this.takesGap && declaration.annotation().batchSize() != BroadcastListener.NO_BATCHES;
		try {
			this.pattern = ChannelPattern.parse(placeholders.apply(declaration.annotation().value()));
			this.bus = buses.get(placeholders.apply(declaration.annotation().bus()).strip());
			String durable = declaration.annotation().durable();
			this.durable = durable.isEmpty() ? null : Text.requireName(placeholders.apply(durable), "durable name");
			this.invocable = invocable(declaration, bean);
			this.options = options(declaration.annotation());
			if (this.takesBatches) {
				this.arguments.add(argument(elementType(declaration), this.bus.codec()));
			}
			else if (!this.takesGap) {
				parameterTypes(declaration).forEach((type) -> this.arguments.add(argument(type, this.bus.codec())));
			}
		}
		catch (IllegalArgumentException | IllegalStateException ex) {
			throw declaration.invalid(String.valueOf(ex.getMessage()));
		}
	}

	private static DurableOptions options(BroadcastListener annotation) {
		DurableOptions options = DurableOptions.defaults()
			.withPartitions(annotation.partitions())
			.withTransactional(annotation.transactional());
		if (annotation.durable().isEmpty()) {
			require(options.partitions() == 1,
					"It has partitions, so it needs a durable name: without one, every instance gets every message");
			require(options.isTransactional(),
					"It has transactional = false, so it needs a durable name: without one, no transaction is begun anyway");
			require(annotation.start() == BroadcastListener.Start.NOW,
					"It has a start, so it needs a durable name. To replay on every instance, use Receiver.subscribe");
		}
		return options;
	}

	private static Type elementType(Declaration declaration) {
		int size = declaration.annotation().batchSize();
		require(size >= 1 && size <= BatchHandler.MAX_BATCH_SIZE,
				"Its batchSize must be from 1 to " + BatchHandler.MAX_BATCH_SIZE + ", not " + size);
		Type element = declaration.batchElementType();
		if (element == null || element.equals(Gap.class)) {
			throw new IllegalArgumentException(
					"It has a batchSize, so it must take only a List<T> of payloads or a List<ReceivedMessage>");
		}
		return element;
	}

	private static Method invocable(Declaration declaration, Object bean) {
		Method method = declaration.method();
		int modifiers = method.getModifiers();
		require(!Modifier.isStatic(modifiers), "It must not be static");
		require(!KotlinDetector.isSuspendingFunction(method),
				"It must not be a suspend function. Remove 'suspend', and wrap its body in mono { } from "
						+ "kotlinx-coroutines-reactor, which is awaited, or in runBlocking<Unit> { }");
		require(method.getReturnType() == void.class || AsyncResults.canAwait(method.getReturnType()),
				"It must return void, or a Future, CompletionStage or Publisher to wait for. Nothing would use its "
						+ method.getReturnType().getSimpleName());
		require(!AopUtils.isCglibProxy(bean) || !(Modifier.isFinal(modifiers) || Modifier.isPrivate(modifiers)),
				"It must not be final or private, since the bean's proxy could not pass the call on");
		Method invocable = AopUtils.selectInvocableMethod(
				AopUtils.isJdkDynamicProxy(bean) ? inInterface(declaration) : method, bean.getClass());
		ReflectionUtils.makeAccessible(invocable);
		return invocable;
	}

	// Spring matches by parameter types, which differ if the interface is generic.
	static Method inInterface(Declaration declaration) {
		return ClassUtils.getAllInterfacesForClassAsSet(declaration.beanType())
			.stream()
			.flatMap((type) -> Stream.of(type.getMethods()))
			.filter((each) -> AopUtils.getMostSpecificMethod(each, declaration.beanType()).equals(declaration.method()))
			.findFirst()
			.orElse(declaration.method());
	}

	private List<Type> parameterTypes(Declaration declaration) {
		List<Type> types = declaration.parameterTypes();
		boolean payloadAndMessage = types.size() == 2
				&& types.stream().filter(ReceivedMessage.class::equals).count() == 1;
		require((types.size() == 1 || payloadAndMessage) && !types.contains(Gap.class),
				"It must take a payload, a ReceivedMessage, one of each, or only a Gap");
		int untyped = types.indexOf(Object.class);
		if (untyped >= 0 && declaration.method().getGenericParameterTypes()[untyped] instanceof TypeVariable) {
			logger.warn("{} takes a type variable that its bean's declaration leaves open, so it gets maps and lists. "
					+ "Declare the bean with its type argument.", this.name);
		}
		return types;
	}

	private static Function<ReceivedMessage, Object> argument(Type type, PayloadCodec codec) {
		if (type.equals(ReceivedMessage.class)) {
			return (message) -> message;
		}
		if (type instanceof Class<?> plain) {
			return (message) -> message.as(plain);
		}
		for (ResolvableType element : ResolvableType.forType(type).getGenerics()) {
			require(element.resolve() != ReceivedMessage.class,
					"It gets one ReceivedMessage at a time, unless it has a batchSize and takes a List<ReceivedMessage>");
		}
		return (message) -> codec.decode(message.bytes(), type);
	}

	private static void require(boolean condition, String message) {
		if (!condition) {
			throw new IllegalArgumentException(message);
		}
	}

	String name() {
		return this.name;
	}

	DefaultBus bus() {
		return this.bus;
	}

	ChannelPattern pattern() {
		return this.pattern;
	}

	@Nullable String durable() {
		return this.durable;
	}

	DurableOptions options() {
		return this.options;
	}

	boolean startsAtEarliest() {
		return this.declaration.annotation().start() == BroadcastListener.Start.EARLIEST;
	}

	boolean takesBatches() {
		return this.takesBatches;
	}

	int batchSize() {
		return this.takesBatches ? this.declaration.annotation().batchSize() : 1;
	}

	FastbusException invalid(String why) {
		return this.declaration.invalid(why);
	}

	/**
	 * Checks that a durable listener's position can be saved with this method's work.
	 * @param transactional whether the listener's calls run in a transaction
	 */
	void requireFitToBeDurable(boolean transactional) {
		Method method = this.declaration.method();
		boolean awaited = method.getReturnType() != void.class;
		if (awaited && transactional) {
			throw invalid("It returns a " + method.getReturnType().getSimpleName() + ", whose work may run on other "
					+ "threads, outside the transaction that saves a durable listener's position. "
					+ "Give the listener transactional = false, or return void");
		}
		if (!awaited && AsyncMethods.isAsync(this.bean, this.declaration.beanType(), method)) {
			throw invalid("It " + AsyncMethods.REFUSAL);
		}
	}

	boolean takesGap() {
		return this.takesGap;
	}

	void call(List<ReceivedMessage> messages) {
		if (this.takesBatches) {
			invoke(messages.stream().map(this.arguments.get(0)).collect(Collectors.toCollection(ArrayList::new)));
		}
		else {
			messages.forEach(this::call);
		}
	}

	void call(ReceivedMessage message) {
		Object[] values = new Object[this.arguments.size()];
		for (int i = 0; i < values.length; i++) {
			values[i] = this.arguments.get(i).apply(message);
		}
		invoke(values);
	}

	void call(Gap gap) {
		invoke(gap);
	}

	private void invoke(Object... values) {
		try {
			Object result = this.invocable.invoke(this.bean, values);
			if (result != null) {
				AsyncResults.await(result);
			}
		}
		catch (InvocationTargetException | ExecutionException ex) {
			if (ex.getCause() instanceof RuntimeException unchecked) {
				throw unchecked;
			}
			throw new FastbusException(this.name + " threw " + ex.getCause(), ex.getCause());
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw new FastbusException("Interrupted while waiting for the result of " + this.name, ex);
		}
		catch (IllegalAccessException ex) {
			throw new FastbusException("Could not call " + this.name, ex);
		}
	}

}
