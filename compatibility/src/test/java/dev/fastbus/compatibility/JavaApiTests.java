package dev.fastbus.compatibility;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.config.Options;
import japicmp.filter.ClassFilter;
import japicmp.model.JApiClass;
import japicmp.output.stdout.StdoutOutputGenerator;
import javassist.CtClass;
import javassist.CtMethod;
import javassist.bytecode.AnnotationDefaultAttribute;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Compares all published modules at once, so that a class may move between them.
 */
class JavaApiTests {

	private static final Set<String> PUBLIC_PACKAGES = Set.of("dev.fastbus", "dev.fastbus.test", "dev.fastbus.web");

	// The documented recipe for a second bus imports these by name.
	private static final List<String> RECIPE_CLASSES = Stream
		.of("", "Postgres", "Receive", "Retention", "Transaction", "Spool", "Bulk")
		.map((part) -> "dev.fastbus.autoconfigure.Fastbus" + part + "AutoConfiguration")
		.toList();

	@TempDir
	private Path directory;

	@ForEachRelease
	void isSourceAndBinaryCompatible(Build release) {
		JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
		options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
		options.setOldClassPath(release.classPath().stream().map(Path::toString).toList());
		options.setNewClassPath(Build.CURRENT.classPath().stream().map(Path::toString).toList());
		options.getFilters().getIncludes().add((ClassFilter) JavaApiTests::isApi);

		List<JApiClass> classes = new JarArchiveComparator(options).compare(archives(release), archives(Build.CURRENT));

		assertThat(classes).extracting(JApiClass::getFullyQualifiedName)
			.contains("dev.fastbus.Broadcaster", "dev.fastbus.test.TestBus", "dev.fastbus.web.BroadcastStreams")
			.containsAll(RECIPE_CLASSES);
		assertThat(classes.stream().filter(JavaApiTests::breaks)).extracting(JavaApiTests::describe).isEmpty();
	}

	private static boolean breaks(JApiClass type) {
		if (type.getOldClass().isEmpty()) {
			return false;
		}
		if (type.getNewClass().filter(CtClass::isAnnotation).isEmpty()) {
			return !type.isBinaryCompatible() || !type.isSourceCompatible();
		}
		// The comparator takes every element for an abstract method, but one with a
		// default asks nothing of users.
		return !type.isBinaryCompatible() || type.getMethods()
			.stream()
			.anyMatch((element) -> element.getNewMethod().filter(JavaApiTests::isRequired).isPresent()
					&& element.getOldMethod().filter(JavaApiTests::isRequired).isEmpty());
	}

	private static boolean isRequired(CtMethod element) {
		return element.getMethodInfo2().getAttribute(AnnotationDefaultAttribute.tag) == null;
	}

	private static boolean isApi(CtClass type) {
		return PUBLIC_PACKAGES.contains(type.getPackageName()) || RECIPE_CLASSES.contains(type.getName());
	}

	private static String describe(JApiClass type) {
		Options options = Options.newDefault();
		options.setOutputOnlyModifications(true);
		return new StdoutOutputGenerator(options, new ArrayList<>(List.of(type))).generate();
	}

	private List<JApiCmpArchive> archives(Build build) {
		return build.modules()
			.stream()
			.map((module) -> new JApiCmpArchive(jar(module).toFile(), build.name()))
			.toList();
	}

	private Path jar(Path module) {
		if (!Files.isDirectory(module)) {
			return module;
		}
		Path jar = this.directory.resolve(module.getParent().getParent().getFileName() + ".jar");
		ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
		assertThat(tool.run(System.out, System.err, "cf", jar.toString(), "-C", module.toString(), ".")).isZero();
		return jar;
	}

}
