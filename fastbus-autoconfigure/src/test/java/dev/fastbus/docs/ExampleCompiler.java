package dev.fastbus.docs;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Compiles a page's Java blocks together, outside fastbus's packages and with the imports
 * that a reader's IDE would add. A block that declares its package gets none.
 */
final class ExampleCompiler implements AutoCloseable {

	// Single types settle names that two of the packages have, or avoid bringing such
	// names.
	private static final String IMPORTS = """
			dev.fastbus.* dev.fastbus.autoconfigure.* dev.fastbus.test.* dev.fastbus.web.*
			dev.fastbus.bus.BusBuilder
			dev.fastbus.postgres.PostgresStore org.springframework.kafka.core.KafkaTemplate
			java.io.* java.math.* java.net.URI java.nio.charset.* java.nio.file.*
			java.time.* java.util.* java.util.concurrent.* java.util.concurrent.atomic.*
			java.util.function.* java.util.stream.* java.security.Principal javax.sql.DataSource
			org.slf4j.Logger org.slf4j.LoggerFactory io.micrometer.core.instrument.MeterRegistry
			org.springframework.beans.factory.* org.springframework.beans.factory.annotation.*
			org.springframework.boot.* org.springframework.boot.autoconfigure.*
			org.springframework.boot.context.event.* org.springframework.boot.context.properties.*
			org.springframework.boot.jdbc.* org.springframework.boot.test.context.*
			org.springframework.cache.* org.springframework.cache.annotation.* org.springframework.context.*
			org.springframework.messaging.simp.SimpMessagingTemplate
			org.springframework.context.annotation.* org.springframework.context.event.*
			org.springframework.context.event.EventListener org.springframework.http.*
			org.springframework.jdbc.core.* org.springframework.jdbc.core.simple.*
			org.springframework.messaging.simp.config.* org.springframework.scheduling.annotation.*
			org.springframework.stereotype.* org.springframework.transaction.*
			org.springframework.transaction.annotation.* org.springframework.transaction.event.*
			org.springframework.transaction.support.* org.springframework.web.bind.annotation.*
			org.springframework.web.server.ResponseStatusException
			org.springframework.web.server.ServerWebExchange org.springframework.http.codec.ServerSentEvent
			org.springframework.web.reactive.function.client.WebClient reactor.core.publisher.*
			org.springframework.web.servlet.mvc.method.annotation.SseEmitter
			org.springframework.web.socket.config.annotation.* jakarta.annotation.PostConstruct
			jakarta.annotation.PreDestroy jakarta.servlet.http.* org.junit.jupiter.api.*
			org.flywaydb.core.Flyway org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy
			""";

	private static final String HEADER = "package example; import static org.assertj.core.api.Assertions.*; "
			+ List.of(IMPORTS.strip().split("\\s+"))
				.stream()
				.map((name) -> "import " + name + "; ")
				.collect(Collectors.joining());

	private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();

	// Shared, so that the class path's archives are opened once.
	private final StandardJavaFileManager files = this.compiler.getStandardFileManager(null, Locale.ROOT, null);

	private final Path output;

	ExampleCompiler(Path output) {
		this.output = output;
	}

	/** Returns the errors, each with its line in the page. */
	List<String> errors(MarkdownPage page) {
		if (page.javaBlocks().isEmpty()) {
			return List.of();
		}
		DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
		List<String> options = List.of("-proc:none", "-parameters", "-d", this.output.toString(), "-classpath",
				System.getProperty("java.class.path"));
		this.compiler
			.getTask(null, this.files, diagnostics, options, null, page.javaBlocks().stream().map(Source::new).toList())
			.call();
		return diagnostics.getDiagnostics()
			.stream()
			.filter((diagnostic) -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
			.map((error) -> page + ":" + error.getLineNumber() + ": " + error.getMessage(Locale.ROOT))
			.toList();
	}

	@Override
	public void close() throws IOException {
		this.files.close();
	}

	private static final class Source extends SimpleJavaFileObject {

		private final MarkdownPage.Block block;

		Source(MarkdownPage.Block block) {
			super(URI.create("string:///Line" + block.line() + ".java"), Kind.SOURCE);
			this.block = block;
		}

		// The padding makes the compiler's line numbers those of the page.
		@Override
		public CharSequence getCharContent(boolean ignoreEncodingErrors) {
			boolean wholeFile = this.block.code().startsWith("package ");
			return (wholeFile ? "" : HEADER) + "\n".repeat(this.block.line() - 1) + this.block.code();
		}

		// A public type may have any name.
		@Override
		public boolean isNameCompatible(String simpleName, Kind kind) {
			return !simpleName.endsWith("-info");
		}

	}

}
