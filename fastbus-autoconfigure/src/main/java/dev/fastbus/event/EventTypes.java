package dev.fastbus.event;

import java.util.LinkedHashMap;
import java.util.Map;

import dev.fastbus.BroadcastEvent;
import dev.fastbus.FastbusException;
import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.context.ApplicationEvent;
import org.springframework.context.PayloadApplicationEvent;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.core.io.ResourceLoader;
import org.springframework.util.ClassUtils;

/**
 * The application's {@link BroadcastEvent} types, each with its channel.
 */
public final class EventTypes {

	private static final ClassValue<MergedAnnotation<BroadcastEvent>> MARKS = new ClassValue<>() {

		@Override
		protected MergedAnnotation<BroadcastEvent> computeValue(Class<?> type) {
			return MergedAnnotations.from(type, SearchStrategy.TYPE_HIERARCHY).get(BroadcastEvent.class);
		}

	};

	private final Map<String, Class<?>> byChannel = new LinkedHashMap<>();

	public EventTypes(String[] classNames, ResourceLoader loader) {
		for (String name : classNames) {
			Class<?> type = ClassUtils.resolveClassName(name, loader.getClassLoader());
			String channel = channelOf(type);
			try {
				ChannelPattern.requireChannel(channel);
			}
			catch (IllegalArgumentException ex) {
				throw invalid(type, "has no valid channel. " + ex.getMessage());
			}
			Class<?> other = this.byChannel.put(channel, type);
			if (other != null) {
				throw invalid(type, "has the channel '" + channel + "', and so has " + other.getName()
						+ ". The channel tells a receiver the type, so give each its own");
			}
		}
	}

	/** Returns the object that was given to the publisher. */
	static Object payloadOf(ApplicationEvent event) {
		return (event instanceof PayloadApplicationEvent<?> wrapper) ? wrapper.getPayload() : event;
	}

	/** Returns the nearest of an object's types that is marked, if any is. */
	static @Nullable Class<?> markedTypeOf(Object payload) {
		return (Class<?>) MARKS.get(payload.getClass()).getSource();
	}

	static String channelOf(Class<?> type) {
		return MARKS.get(type).getString("value");
	}

	static FastbusException invalid(Class<?> type, String problem) {
		return new FastbusException("The @BroadcastEvent " + type.getName() + " " + problem + ".");
	}

	@Nullable Class<?> on(String channel) {
		return this.byChannel.get(channel);
	}

	void checkWith(JsonMapper mapper) {
		this.byChannel.values().forEach((type) -> JsonCheck.requireCarried(type, mapper));
	}

	/** Returns a pattern that matches their channels and no others. */
	ChannelPattern pattern() {
		return ChannelPattern.anyOf(this.byChannel.keySet().stream().map(ChannelPattern::parse).toList());
	}

}
