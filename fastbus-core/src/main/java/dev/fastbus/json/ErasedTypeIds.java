package dev.fastbus.json;

import java.util.stream.Stream;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.jsontype.TypeSerializer;
import tools.jackson.databind.ser.ValueSerializerModifier;
import tools.jackson.databind.ser.bean.BeanSerializerBase;
import tools.jackson.databind.ser.std.DelegatingSerializer;

/**
 * Writes the type id of a {@link JsonTypeInfo} value whose declared type was erased.
 * Jackson decides by the declared type, and a payload such as {@code List.of(circle)} has
 * none at run time, so its receiver could not tell a circle from a square.
 */
final class ErasedTypeIds extends ValueSerializerModifier {

	private static final long serialVersionUID = 1L;

	private static final int MAX_NESTING = 16;

	@Override
	public ValueSerializer<?> modifySerializer(SerializationConfig config, BeanDescription.Supplier bean,
			ValueSerializer<?> serializer) {
		JsonTypeInfo.Value info = config.getAnnotationIntrospector()
			.findPolymorphicTypeInfo(config, bean.getClassInfo());
		// An external id needs an enclosing object, which an element lacks.
		boolean hasId = info != null && info.getIdType() != JsonTypeInfo.Id.NONE
				&& info.getInclusionType() != JsonTypeInfo.As.EXTERNAL_PROPERTY;
		return (hasId && writesIds(serializer)) ? new WithTypeId(serializer, bean.getType(), null) : serializer;
	}

	// An application's own serializer need not, and the inherited method throws.
	private static boolean writesIds(ValueSerializer<?> serializer) {
		return serializer instanceof BeanSerializerBase || Stream.of(serializer.getClass().getMethods())
			.anyMatch((method) -> method.getName().equals("serializeWithType")
					&& method.getDeclaringClass() != ValueSerializer.class);
	}

	private static boolean isErased(@Nullable BeanProperty property) {
		if (property == null) {
			return true;
		}
		JavaType type = property.getType();
		// A container type can contain itself.
		for (int depth = 0; depth < MAX_NESTING && type.getContentType() != null; depth++) {
			type = type.getContentType();
		}
		return type.isJavaLangObject() && property.getAnnotation(JsonTypeInfo.class) == null;
	}

	private static final class WithTypeId extends DelegatingSerializer {

		private final JavaType type;

		private final @Nullable TypeSerializer ids;

		WithTypeId(ValueSerializer<?> delegate, JavaType type, @Nullable TypeSerializer ids) {
			super(delegate);
			this.type = type;
			this.ids = ids;
		}

		@Override
		protected ValueSerializer<Object> newDelegatingInstance(ValueSerializer<?> delegate) {
			return new WithTypeId(delegate, this.type, this.ids);
		}

		@Override
		public ValueSerializer<?> createContextual(SerializationContext context, @Nullable BeanProperty property) {
			ValueSerializer<?> plain = context.handleSecondaryContextualization(getDelegatee(), property);
			return isErased(property) ? new WithTypeId(plain, this.type, context.findTypeSerializer(this.type)) : plain;
		}

		@Override
		public void serialize(Object value, JsonGenerator generator, SerializationContext context) {
			if (this.ids != null) {
				serializeWithType(value, generator, context, this.ids);
			}
			else {
				super.serialize(value, generator, context);
			}
		}

	}

}
