package dev.fastbus.compatibility;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.util.ClassUtils;

import static org.assertj.core.api.Assertions.assertThat;

class PropertiesTests {

	@ForEachRelease
	void everyPropertyKeepsItsValuesAndItsDefault(Build release) throws IOException {
		List<String> released = facts(release);

		assertThat(released).contains("fastbus.mode takes SYNC", "fastbus.mode defaults to retry",
				"fastbus.channels[].pattern takes java.lang.String");
		assertThat(facts(Build.CURRENT)).containsAll(released);
	}

	private static List<String> facts(Build build) throws IOException {
		List<URL> urls = new ArrayList<>();
		for (Path entry : build.classPath()) {
			urls.add(entry.toUri().toURL());
		}
		List<String> facts = new ArrayList<>();
		try (URLClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new),
				ClassLoader.getPlatformClassLoader())) {
			for (URL url : Collections.list(loader.getResources("META-INF/spring-configuration-metadata.json"))) {
				try (InputStream metadata = url.openStream()) {
					for (JsonNode property : JsonMapper.shared().readTree(metadata).path("properties")) {
						addFacts(property, loader, facts);
					}
				}
			}
		}
		return facts;
	}

	private static void addFacts(JsonNode property, ClassLoader loader, List<String> facts) {
		String name = property.path("name").asString();
		if (name.startsWith("fastbus.")) {
			if (property.has("defaultValue")) {
				facts.add(name + " defaults to " + property.path("defaultValue").asString());
			}
			addValues(name, property.path("type").asString(), loader, facts);
		}
	}

	// Fastbus's own types are described by what they bind, so that they can be renamed.
	private static void addValues(String name, String typeName, ClassLoader loader, List<String> facts) {
		if (!typeName.contains("dev.fastbus.")) {
			facts.add(name + " takes " + typeName);
			return;
		}
		if (typeName.endsWith(">")) {
			addValues(name + "[]", typeName.substring(typeName.indexOf("dev.fastbus."), typeName.length() - 1), loader,
					facts);
			return;
		}
		Class<?> type = ClassUtils.resolveClassName(typeName, loader);
		if (type.isEnum()) {
			List.of(type.getEnumConstants()).forEach((value) -> facts.add(name + " takes " + ((Enum<?>) value).name()));
		}
		else {
			List.of(type.getRecordComponents())
				.forEach((part) -> addValues(name + "." + part.getName(), part.getGenericType().getTypeName(), loader,
						facts));
		}
	}

}
