package dev.fastbus.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.json.JsonMapper;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Keeps the README and the pages under docs/ true to the code.
 */
class DocsTests {

	private static final Path ROOT = Path.of("..");

	private static final Path METADATA = Path.of("target/classes/META-INF/spring-configuration-metadata.json");

	private static ExampleCompiler compiler;

	@BeforeAll
	static void openCompiler(@TempDir Path output) {
		compiler = new ExampleCompiler(output);
	}

	@AfterAll
	static void closeCompiler() throws IOException {
		compiler.close();
	}

	static List<MarkdownPage> pages() throws IOException {
		try (Stream<Path> docs = Files.walk(ROOT.resolve("docs")); Stream<Path> top = Files.list(ROOT)) {
			return Stream.concat(top.filter((path) -> path.endsWith("README.md")), docs.sorted())
				.filter((path) -> path.toString().endsWith(".md"))
				.map(MarkdownPage::read)
				.toList();
		}
	}

	@ParameterizedTest
	@MethodSource("pages")
	void examplesCompile(MarkdownPage page) {
		assertThat(compiler.errors(page)).isEmpty();
	}

	@ParameterizedTest
	@MethodSource("pages")
	void relativeLinksResolve(MarkdownPage page) {
		assertThat(page.brokenLinks()).as("broken links in %s", page).isEmpty();
	}

	@Test
	void everyPropertyIsOnSomePage() throws IOException {
		List<MarkdownPage> pages = pages();
		List<String> properties = JsonMapper.shared()
			.readTree(METADATA)
			.get("properties")
			.valueStream()
			.map((property) -> property.get("name").asString())
			.filter((name) -> name.startsWith("fastbus."))
			.toList();

		assertThat(properties).contains("fastbus.mode");
		assertThat(properties.stream().filter((name) -> pages.stream().noneMatch((page) -> page.names(name))))
			.as("properties that no page names")
			.isEmpty();
	}

	@Test
	void checksFindWhatIsWrongAndNothingElse() {
		MarkdownPage page = MarkdownPage.parse(ROOT.resolve("docs/wrong.md"), """
				# A `first` title
				[a](history.md#pages) [b](#a-first-title) [c](https://example.com) `[d](code)`
				[e](missing.md) [f](history.md#missing) [g](#missing)
				```java
				public record Right(Broadcaster broadcaster) {}
				```
				```java
				class Wrong {
				    void send(Right right) { right.broadcaster().publish(); }
				}
				```
				`fastbus.a.long-name`

				| Under `fastbus.b.` | Meaning |
				|---|---|
				| `size` | Not `age` |
				""");

		assertThat(compiler.errors(page)).singleElement().asString().startsWith("wrong.md:9:").contains("publish");
		assertThat(page.brokenLinks()).containsExactly("missing.md", "history.md#missing", "#missing");
		assertThat(Stream.of("a.other", "a.long", "a.long-name", "b.size", "b.age")
			.filter((name) -> page.names("fastbus." + name))).containsExactly("a.long-name", "b.size");
	}

}
