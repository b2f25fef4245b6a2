package dev.fastbus.json;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import tools.jackson.core.JacksonException;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.deser.ValueDeserializerModifier;
import tools.jackson.databind.introspect.BeanPropertyDefinition;

/**
 * Names the field at which decoding failed. It learns the names that classes declare,
 * since any other name, such as a map's key, is part of the payload and stays out of
 * logs.
 */
final class FieldNames extends ValueDeserializerModifier {

	private static final long serialVersionUID = 1L;

	private final transient Set<String> declared = ConcurrentHashMap.newKeySet();

	@Override
	public List<BeanPropertyDefinition> updateProperties(DeserializationConfig config, BeanDescription.Supplier bean,
			List<BeanPropertyDefinition> properties) {
		properties.forEach((property) -> this.declared.add(property.getName()));
		return properties;
	}

	/**
	 * Describes where decoding failed.
	 * @param failure the failure
	 * @return a path such as {@code items[1].prices.*}, which is empty at the root
	 */
	String pathOf(JacksonException failure) {
		StringBuilder path = new StringBuilder();
		for (JacksonException.Reference step : failure.getPath()) {
			String name = step.getPropertyName();
			if (name != null) {
				boolean isField = !(step.from() instanceof Map) && this.declared.contains(name);
				path.append(path.isEmpty() ? "" : ".").append(isField ? name : "*");
			}
			else if (step.getIndex() >= 0) {
				path.append('[').append(step.getIndex()).append(']');
			}
		}
		return path.toString();
	}

}
