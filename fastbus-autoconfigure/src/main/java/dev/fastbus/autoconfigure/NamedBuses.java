package dev.fastbus.autoconfigure;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.core.env.Environment;

/**
 * Reads {@code fastbus.buses.<name>.*}. A named bus binds to the same class as the
 * default bus. Behind its own properties come the defaults that its name gives it, and
 * then what it inherits from {@code fastbus.*}.
 */
final class NamedBuses {

	private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("fastbus");

	private static final ConfigurationPropertyName BUSES = ROOT.append("buses");

	private static final List<String> NOT_INHERITED = List.of("moving-from", "channels", "retention", "schema.name",
			"spool.directory");

	private static final List<String> JETSTREAM_LOGINS = List.of("jetstream.username", "jetstream.token",
			"jetstream.credentials");

	private static final Pattern WORD = Pattern.compile("[A-Za-z][\\w-]*");

	private final List<ConfigurationPropertySource> sources = new ArrayList<>();

	private final Environment environment;

	NamedBuses(Environment environment) {
		this.environment = environment;
		ConfigurationPropertySources.get(environment).forEach(this.sources::add);
	}

	/** Returns the start of a bus's properties, as errors should name it. */
	static String prefixOf(String bus) {
		return bus.equals(Bus.DEFAULT_NAME) ? ROOT.toString() : BUSES + "." + bus;
	}

	List<String> names() {
		Map<String, String> names = new LinkedHashMap<>();
		// An environment variable can spell neither a hyphen nor a capital.
		keysUnder(BUSES).map((key) -> key.getElement(BUSES.getNumberOfElements(), Form.ORIGINAL))
			.forEach(
					(name) -> names.merge(letters(name), name, (one, other) -> one.equals(letters(one)) ? other : one));
		PropertyChecks.check(!names.containsKey(Bus.DEFAULT_NAME), "buses." + Bus.DEFAULT_NAME, "",
				"That is the name of the bus that fastbus.* sets up. Choose another.");
		return List.copyOf(names.values());
	}

	FastbusProperties bind(String name) {
		ConfigurationPropertyName prefix = ConfigurationPropertyName.adapt(prefixOf(name), '.');
		KnownKeys known = new KnownKeys();
		FastbusProperties properties = binder(name, prefix).bindOrCreate(prefix, Bindable.of(FastbusProperties.class),
				known);
		keysUnder(prefix).filter((key) -> !known.contains(key)).findFirst().ifPresent((key) -> {
			// The value is left out, because the key may be a misspelt password.
			throw PropertyChecks.invalid("buses." + name + "." + below(prefix, key), "(hidden)",
					"A bus has no such property. Check its spelling.");
		});
		return properties;
	}

	/** Binds one property of a bus, for decisions that come before any bean exists. */
	<T> T get(String name, String property, Class<T> type, T defaultValue) {
		return find(name, property, type).orElse(defaultValue);
	}

	<T> Optional<T> find(String name, String property, Class<T> type) {
		ConfigurationPropertyName prefix = ConfigurationPropertyName.adapt(prefixOf(name), '.');
		return binder(name, prefix).bind(prefix.append(property), Bindable.of(type))
			.map(Optional::of)
			.orElseGet(Optional::empty);
	}

	/** Tells whether a bus has a value of its own for a property, and not a blank one. */
	boolean sets(String name, String property) {
		return new Binder(this.sources, new PropertySourcesPlaceholdersResolver(this.environment))
			.bind(ConfigurationPropertyName.adapt(prefixOf(name), '.').append(property), Bindable.listOf(String.class))
			.map((values) -> !PropertyChecks.tidy(values).isEmpty())
			.orElseGet(() -> false);
	}

	private Binder binder(String name, ConfigurationPropertyName prefix) {
		List<String> own = new ArrayList<>(NOT_INHERITED);
		// A password belongs to its user.
		if (sets(name, "datasource.username")) {
			own.add("datasource.password");
		}
		if (JETSTREAM_LOGINS.stream().anyMatch((login) -> sets(name, login))) {
			own.addAll(JETSTREAM_LOGINS);
			own.add("jetstream.password");
		}
		List<ConfigurationPropertyName> excluded = own.stream().map(ConfigurationPropertyName::of).toList();
		Predicate<ConfigurationPropertyName> inherits = (key) -> excluded.stream()
			.noneMatch((each) -> each.equals(key) || each.isAncestorOf(key));
		List<ConfigurationPropertySource> all = new ArrayList<>(this.sources);
		all.add(defaultsOf(name, prefix));
		this.sources.forEach((source) -> all.add(new Inherited(source, prefix, inherits)));
		return new Binder(all, new PropertySourcesPlaceholdersResolver(this.environment));
	}

	private ConfigurationPropertySource defaultsOf(String name, ConfigurationPropertyName prefix) {
		String lowerCase = name.toLowerCase(Locale.ROOT);
		Map<String, String> defaults = new HashMap<>();
		defaults.put(prefix + ".schema.name", "fastbus_" + lowerCase.replace('-', '_'));
		String spool = new EarlyProperties(this.environment).text("spool.directory");
		if (!spool.isEmpty()) {
			defaults.put(prefix + ".spool.directory", Path.of(spool, "bus-" + lowerCase).toString());
		}
		return new MapConfigurationPropertySource(defaults);
	}

	private Stream<ConfigurationPropertyName> keysUnder(ConfigurationPropertyName prefix) {
		return this.sources.stream().flatMap(NamedBuses::keysOf).filter(prefix::isAncestorOf);
	}

	private static Stream<ConfigurationPropertyName> keysOf(ConfigurationPropertySource source) {
		return (source instanceof IterableConfigurationPropertySource iterable) ? iterable.stream() : Stream.empty();
	}

	// Spring Boot's own subName throws for some of the names that binding a map makes.
	private static ConfigurationPropertyName below(ConfigurationPropertyName prefix, ConfigurationPropertyName name) {
		return ConfigurationPropertyName.adapt(IntStream.range(prefix.getNumberOfElements(), name.getNumberOfElements())
			.mapToObj((i) -> name.getElement(i, Form.ORIGINAL))
			.map((element) -> WORD.matcher(element).matches() ? element : "[" + element + "]")
			.collect(Collectors.joining(".")), '.');
	}

	private static String letters(String text) {
		return text.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
	}

	/**
	 * Shows some of {@code fastbus.*} under a bus's prefix.
	 */
	private record Inherited(ConfigurationPropertySource source, ConfigurationPropertyName prefix,
			Predicate<ConfigurationPropertyName> inherits) implements IterableConfigurationPropertySource {

		@Override
		public @Nullable ConfigurationProperty getConfigurationProperty(ConfigurationPropertyName name) {
			if (!this.prefix.isAncestorOf(name)) {
				return null;
			}
			ConfigurationPropertyName key = below(this.prefix, name);
			return this.inherits.test(key) ? this.source.getConfigurationProperty(ROOT.append(key)) : null;
		}

		@Override
		public Stream<ConfigurationPropertyName> stream() {
			return keysOf(this.source).filter(ROOT::isAncestorOf)
				.map((name) -> below(ROOT, name))
				.filter(this.inherits)
				.map(this.prefix::append);
		}

	}

	/**
	 * Notes every key that binding asks for. Keys are compared by their letters alone,
	 * because {@code QUEUE_MAX_SIZE} binds too, and a list's entries bind from one source
	 * only.
	 */
	private static final class KnownKeys extends AbstractBindHandler {

		private final Set<String> keys = new HashSet<>();

		KnownKeys() {
			super(new NoLimitBindHandler(DEFAULT));
		}

		@Override
		public <T> @Nullable Bindable<T> onStart(ConfigurationPropertyName name, Bindable<T> target,
				BindContext context) {
			this.keys.add(withoutIndexes(name));
			return super.onStart(name, target, context);
		}

		boolean contains(ConfigurationPropertyName key) {
			return this.keys.contains(withoutIndexes(key));
		}

		private static String withoutIndexes(ConfigurationPropertyName name) {
			return IntStream.range(0, name.getNumberOfElements())
				.filter((i) -> !name.isNumericIndex(i))
				.mapToObj((i) -> letters(name.getElement(i, Form.ORIGINAL)))
				.reduce("", String::concat);
		}

	}

}
