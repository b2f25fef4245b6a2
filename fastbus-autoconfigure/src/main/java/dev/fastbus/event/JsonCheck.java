package dev.fastbus.event;

import java.io.Writer;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.deser.AbstractDeserializer;
import tools.jackson.databind.deser.SettableBeanProperty;
import tools.jackson.databind.deser.bean.BeanDeserializerBase;
import tools.jackson.databind.introspect.BeanPropertyDefinition;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.NamedType;
import tools.jackson.databind.ser.bean.BeanSerializerBase;
import tools.jackson.databind.ser.impl.UnknownSerializer;

import org.springframework.context.ApplicationEvent;
import org.springframework.util.ReflectionUtils;

/**
 * Asks Jackson, with no instance at hand, whether a type would be read back as it was
 * written. Otherwise the first to learn of it would be another instance, or nobody. What
 * has a deserializer of its own is taken on trust.
 */
final class JsonCheck {

	private final Class<?> event;

	private final DeserializationContext reading;

	private final SerializationContext writing;

	private final Set<JavaType> seen = new HashSet<>();

	private JsonCheck(Class<?> event, DeserializationContext reading, SerializationContext writing) {
		this.event = event;
		this.reading = reading;
		this.writing = writing;
	}

	static void requireCarried(Class<?> event, JsonMapper mapper) {
		if (ApplicationEvent.class.isAssignableFrom(event)) {
			throw EventTypes.invalid(event,
					"extends ApplicationEvent, whose source JSON cannot carry. Make it a record");
		}
		if (event.getTypeParameters().length > 0) {
			throw EventTypes.invalid(event, "is generic, and JSON cannot carry its type arguments");
		}
		try (JsonParser parser = mapper.createParser("");
				JsonGenerator generator = mapper.createGenerator(Writer.nullWriter())) {
			new JsonCheck(event, (DeserializationContext) parser.objectReadContext(),
					(SerializationContext) generator.objectWriteContext())
				.check(mapper.constructType(event), event.getSimpleName());
		}
		catch (JacksonException ex) {
			throw EventTypes.invalid(event, "cannot be carried as JSON: " + ex.getOriginalMessage());
		}
	}

	private void check(JavaType type, String path) {
		if (!this.seen.add(type)) {
			return;
		}
		if (this.reading.findTypeDeserializer(type) != null) {
			checkSubtypes(type, path);
			if (type.isAbstract()) {
				return;
			}
		}
		ValueDeserializer<Object> reader = this.reading.findContextualValueDeserializer(type, null);
		if (reader instanceof AbstractDeserializer) {
			throw refuse(path, "has the abstract type " + type.getRawClass().getName()
					+ ". Use a concrete one, or add @JsonTypeInfo");
		}
		if (reader instanceof BeanDeserializerBase bean) {
			checkBean(type, bean, path);
		}
		else if (type.getContentType() != null) {
			check(type.getContentType(), path + "[]");
		}
	}

	private void checkSubtypes(JavaType type, String path) {
		for (NamedType subtype : this.reading.getConfig()
			.getSubtypeResolver()
			.collectAndResolveSubtypesByTypeId(this.reading.getConfig(),
					this.reading.introspectClassAnnotations(type))) {
			if (type.isTypeOrSuperTypeOf(subtype.getType())) {
				check(this.reading.constructSpecializedType(type, subtype.getType()), path);
			}
		}
	}

	private void checkBean(JavaType type, BeanDeserializerBase reader, String path) {
		if (!reader.getValueInstantiator().canInstantiate()) {
			throw refuse(path, "has no constructor that Jackson can call. Use a record, or add @JsonCreator");
		}
		ValueSerializer<Object> writer = this.writing.findValueSerializer(type);
		if (!(writer instanceof BeanSerializerBase) && !(writer instanceof UnknownSerializer)) {
			return;
		}
		Set<String> written = new HashSet<>();
		writer.properties().forEachRemaining((property) -> written.add(property.getName()));
		if (written.isEmpty() && hasState(type.getRawClass())) {
			throw refuse(path, "has fields, and none is written. Add getters");
		}
		if (reader.getValueInstantiator().canCreateUsingDelegate()) {
			return;
		}
		for (BeanPropertyDefinition property : this.writing.introspectBeanDescription(type).findProperties()) {
			if (written.contains(property.getName()) && isStored(type, property)
					&& !reader.hasProperty(property.getName())) {
				throw refuse(path + "." + property.getName(), "is written but never read. Add it to the constructor");
			}
		}
		reader.properties().forEachRemaining((property) -> checkProperty(type, property, written, path));
	}

	private void checkProperty(JavaType owner, SettableBeanProperty property, Set<String> written, String parent) {
		String path = parent + "." + property.getName();
		if (!written.contains(property.getName())) {
			if (isState(ReflectionUtils.findField(owner.getRawClass(), property.getName())) && !property.isIgnorable()
					&& !isExplained(property)) {
				throw refuse(path, "is read but never written. Add a getter");
			}
		}
		else if (property.getAnnotation(JsonDeserialize.class) == null
				&& property.getAnnotation(JsonTypeInfo.class) == null) {
			if (property.getType().isJavaLangObject()) {
				throw refuse(path, "is an Object, and would be read as a map. Declare its type");
			}
			check(property.getType(), path);
		}
	}

	// Either says that the author knows it isn't written under its name.
	private static boolean isExplained(SettableBeanProperty property) {
		JsonProperty declared = property.getAnnotation(JsonProperty.class);
		return property.getInjectableValueId() != null
				|| (declared != null && declared.access() == JsonProperty.Access.WRITE_ONLY);
	}

	// A getter with no field behind it computes its value again.
	private static boolean isStored(JavaType owner, BeanPropertyDefinition property) {
		return isState(ReflectionUtils.findField(owner.getRawClass(), property.getInternalName()));
	}

	private static boolean hasState(Class<?> type) {
		List<Field> fields = new ArrayList<>();
		ReflectionUtils.doWithFields(type, fields::add, JsonCheck::isState);
		return !fields.isEmpty();
	}

	private static boolean isState(@Nullable Field field) {
		return field != null && !Modifier.isStatic(field.getModifiers()) && !Modifier.isTransient(field.getModifiers())
				&& !field.isAnnotationPresent(JsonIgnore.class);
	}

	private FastbusException refuse(String path, String problem) {
		return EventTypes.invalid(this.event, "cannot be carried as JSON: " + path + " " + problem);
	}

}
