package dev.fastbus.compatibility;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * A {@link Shop} in a JVM of its own, on one version of fastbus.
 */
final class ShopProcess implements AutoCloseable {

	static final Duration TIMEOUT = Duration.ofSeconds(60);

	private final Build build;

	private final Path output;

	private final Process process;

	ShopProcess(Build build, String url, String role, Path spool, String... arguments) throws IOException {
		this.build = build;
		this.output = Files.createTempFile(Path.of("target"), "shop", ".log");
		List<String> command = new ArrayList<>(
				List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-XX:TieredStopAtLevel=1",
						"-XX:+UseSerialGC", "-cp", build.joinedClassPath(), Shop.class.getName(),
						"--spring.datasource.url=" + url, "--spring.datasource.username=" + role,
						"--spring.datasource.password=secret", "--fastbus.spool.directory=" + spool));
		command.addAll(List.of(arguments));
		this.process = new ProcessBuilder(command).redirectErrorStream(true)
			.redirectOutput(this.output.toFile())
			.start();
		awaitDone("start");
	}

	void run(String command) throws IOException {
		this.process.getOutputStream().write((command + "\n").getBytes(StandardCharsets.UTF_8));
		this.process.getOutputStream().flush();
		awaitDone(command);
	}

	void kill() throws InterruptedException {
		this.process.destroyForcibly().waitFor();
	}

	/** Returns the rest of each line that the shop has begun with a word. */
	List<String> said(String word) throws IOException {
		String prefix = "shop: " + word + " ";
		return Files.readAllLines(this.output)
			.stream()
			.filter((line) -> line.startsWith(prefix))
			.map((line) -> line.substring(prefix.length()))
			.toList();
	}

	@Override
	public void close() throws IOException, InterruptedException {
		try {
			this.process.getOutputStream().close();
			assertThat(this.process.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS)).as("ended").isTrue();
		}
		finally {
			this.process.destroyForcibly();
		}
	}

	private void awaitDone(String command) throws IOException {
		await().atMost(TIMEOUT).until(() -> said("done").contains(command) || !this.process.isAlive());
		assertThat(said("done")).as("what %s did. Its output:%n%s", this.build, Files.readString(this.output))
			.contains(command);
	}

}
