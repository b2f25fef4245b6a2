package dev.fastbus.bulk;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

import dev.fastbus.Bulk;
import dev.fastbus.BulkResult;
import dev.fastbus.TestInstance;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.Fault;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;

class BulkVolumeTests extends BulkFixture {

	@Test
	@Tag("slow")
	void aMillionPassThroughASmallHeapAndCutsOnceAndInOrder(@TempDir Path directory) throws Exception {
		importWithCuts(1_000_000, directory);
	}

	@Test
	@Tag("slow")
	void fiveMillionPassThroughASmallHeapAndCutsOnceAndInOrder(@TempDir Path directory) throws Exception {
		importWithCuts(5_000_000, directory);
	}

	private void importWithCuts(int messages, Path directory) throws Exception {
		// Migrates first, because a cut would also hit the definition of the function.
		start();
		Path output = directory.resolve("output");
		Process child = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
				"-Xmx128m", "-XX:+UseSerialGC", "-XX:+ExitOnOutOfMemoryError", "-cp",
				System.getProperty("java.class.path"), Importer.class.getName(), this.database.url(this.proxy.port()),
				this.database.username(), Integer.toString(messages))
			.redirectErrorStream(true)
			.redirectOutput(output.toFile())
			.start();
		int cuts = 0;
		try {
			Deadline deadline = Deadline.after(Duration.ofSeconds(100));
			Fault cut = this.proxy.cutAfterCommit(APPEND);
			while (!child.waitFor(200, TimeUnit.MILLISECONDS) && !deadline.hasPassed()) {
				if (cut.hasHappened()) {
					cut = (++cuts % 2 == 0) ? this.proxy.cutAfterCommit(APPEND) : this.proxy.cutBefore(APPEND);
				}
			}
		}
		finally {
			child.destroyForcibly();
		}

		assertThat(Files.readString(output)).contains("stored " + messages + " as 1 to " + messages);
		assertThat(cuts).isGreaterThanOrEqualTo(2);
		assertThat(this.database.queryStrings("SELECT count(*) || ' ' || count(*) FILTER "
				+ "(WHERE payload = int8send(sequence)) FROM fastbus_log.message"))
			.containsExactly(messages + " " + messages);
	}

	/** The child process. */
	static final class Importer {

		public static void main(String[] args) {
			try (TestInstance instance = TestInstance.builder()
				.with("spring.datasource.url=" + args[0], "spring.datasource.username=" + args[1],
						"fastbus.retry.initial-backoff=5ms")
				.start(); Bulk bulk = instance.broadcaster().openBulk()) {
				ByteBuffer payload = ByteBuffer.allocate(Long.BYTES);
				long messages = Long.parseLong(args[2]);
				for (long i = 1; i <= messages; i++) {
					bulk.add("rows", payload.putLong(0, i).array());
				}
				BulkResult result = bulk.commit();
				System.out.println("stored " + result.stored() + " as " + result.firstSequence().orElseThrow() + " to "
						+ result.lastSequence().orElseThrow());
			}
		}

	}

}
