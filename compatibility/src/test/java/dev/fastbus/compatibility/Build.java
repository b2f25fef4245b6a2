package dev.fastbus.compatibility;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * The published modules of one version of fastbus.
 */
record Build(String name, List<Path> modules) {

	private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

	private static final List<Path> CLASS_PATH = parse(System.getProperty("java.class.path"));

	static final Build CURRENT = new Build("this build", CLASS_PATH.stream().filter(Build::isPublished).toList());

	static List<Build> releases() throws IOException, InterruptedException {
		List<Build> releases = new ArrayList<>();
		for (String line : Files.readAllLines(Path.of("releases"))) {
			if (!line.startsWith("#")) {
				String[] versionAndCommit = line.split(" ");
				releases.add(new Build(versionAndCommit[0], build(versionAndCommit[1])));
			}
		}
		return releases;
	}

	/** Returns the tests' class path with this version in place of the current one. */
	List<Path> classPath() {
		return Stream.concat(this.modules.stream(), CLASS_PATH.stream().filter((entry) -> !isPublished(entry)))
			.toList();
	}

	String joinedClassPath() {
		return classPath().stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
	}

	@Override
	public String toString() {
		return this.name;
	}

	private static List<Path> build(String commit) throws IOException, InterruptedException {
		Process script = new ProcessBuilder("./build-release", commit).redirectError(Redirect.appendTo(log())).start();
		String jars = new String(script.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
		assertThat(script.waitFor()).as("build-release, which said: %s", Files.readString(log().toPath())).isZero();
		return parse(jars);
	}

	private static File log() {
		return new File("target/build-release.log");
	}

	// The reactor gives a module as its directory or its jar, and the local repository as
	// a jar.
	private static boolean isPublished(Path entry) {
		String name = (entry.startsWith(ROOT) ? ROOT.relativize(entry).getName(0) : entry.getFileName()).toString();
		return name.startsWith("fastbus-") && !name.startsWith("fastbus-testbed");
	}

	private static List<Path> parse(String classPath) {
		return Stream.of(classPath.split(File.pathSeparator)).map(Path::of).toList();
	}

}
