package dev.fastbus.web;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A headless browser that shows one page until it is closed.
 */
final class Chromium implements AutoCloseable {

	private final Process process;

	Chromium(Path executable, Path directory, String url) throws IOException {
		List<String> command = new ArrayList<>(List.of(executable.toString(), "--headless", "--disable-gpu",
				"--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
				"--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
				"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
				"--user-data-dir=" + directory.resolve("profile"), url));
		if ("root".equals(System.getProperty("user.name"))) {
			// It refuses to start as root otherwise.
			command.add(1, "--no-sandbox");
		}
		this.process = new ProcessBuilder(command).redirectErrorStream(true)
			.redirectOutput(directory.resolve("chromium.log").toFile())
			.start();
	}

	static Optional<Path> find() {
		return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
			.flatMap((directory) -> Stream.of("chromium", "chromium-browser").map((name) -> Path.of(directory, name)))
			.filter(Files::isExecutable)
			.findFirst();
	}

	@Override
	public void close() throws InterruptedException {
		List<ProcessHandle> children = this.process.descendants().toList();
		this.process.destroyForcibly();
		children.forEach(ProcessHandle::destroyForcibly);
		this.process.waitFor(30, TimeUnit.SECONDS);
	}

}
