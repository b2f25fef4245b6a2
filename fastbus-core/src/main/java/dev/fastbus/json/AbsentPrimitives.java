package dev.fastbus.json;

import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.deser.ValueDeserializerModifier;
import tools.jackson.databind.deser.std.DelegatingDeserializer;

/**
 * Gives a primitive that the payload lacks its default, as when the sender predates the
 * field. Jackson's own switch for that would also read an explicit {@code null} as 0.
 */
final class AbsentPrimitives extends ValueDeserializerModifier {

	private static final long serialVersionUID = 1L;

	@Override
	public ValueDeserializer<?> modifyDeserializer(DeserializationConfig config, BeanDescription.Supplier bean,
			ValueDeserializer<?> deserializer) {
		return bean.getBeanClass().isPrimitive() ? new DefaultIfAbsent(deserializer) : deserializer;
	}

	private static final class DefaultIfAbsent extends DelegatingDeserializer {

		DefaultIfAbsent(ValueDeserializer<?> delegate) {
			super(delegate);
		}

		@Override
		protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> delegate) {
			return new DefaultIfAbsent(delegate);
		}

		@Override
		public Object getAbsentValue(DeserializationContext context) {
			return getEmptyValue(context);
		}

	}

}
