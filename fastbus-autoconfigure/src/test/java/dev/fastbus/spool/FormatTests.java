package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;

import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.util.FileSystemUtils;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * The fixture is a slot as version 1 wrote it. Every later release must still read it.
 */
class FormatTests {

	private static final Path FIXTURE = Path.of("src/test/resources/spool/version-1");

	private static final long ACCEPTED_AT = 1_700_000_000_000L;

	private static final List<Unit> UNITS = List.of(TestSpools.unit("plain"), new Unit(
			List.of(new LogMessage("заказы.новые", new byte[] { 0, -1, 10 }, Map.of("clé", "値"), ACCEPTED_AT + 5),
					new LogMessage("stock", new byte[0], Map.of(), LogMessage.NEVER)),
			false, new Unit.Conditions("key", List.of(new Expectation(null, 7), new Expectation("stock", 3)))),
			TestSpools.unit("last"));

	@TempDir
	Path directory;

	@Test
	void readsVersion1() throws IOException {
		FileSystemUtils.copyRecursively(FIXTURE, this.directory);
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, true)) {
			List<Unit> units = bare.drain();
			assertThat(units).usingRecursiveComparison().ignoringFields("ticket", "acceptedAt").isEqualTo(UNITS);
			assertThat(units).extracting(Unit::ticket).containsExactly(1L, 3L, 4L);
			assertThat(Instant.now().minusNanos(System.nanoTime() - units.get(0).acceptedAt()))
				.isBetween(Instant.ofEpochMilli(ACCEPTED_AT - 60_000), Instant.ofEpochMilli(ACCEPTED_AT + 60_000));
		}
	}

	@Test
	void readsAndWritesTheLabel() throws IOException {
		Path fixture = Path.of("src/test/resources/spool/label-1/bus");
		Label label = new Label("0b9f6c1e-3a57-4d02-8c64-91e7a5d2f380/shop/fastbus_log",
				"7c1d40aa-52be-3f19-a6d3-e08b94c7215f/fastbus_log",
				List.of("0000000001-5f0c1a52-7d0e-4b8e-9a41-3c6f2b7d9e10"));
		FileSystemUtils.copyRecursively(FIXTURE, this.directory);
		Path slot = this.directory.resolve("slot-0");
		label.write(slot);
		assertThat(slot.resolve(Label.FILE)).hasSameBinaryContentAs(fixture);
		assertThat(Label.read(slot)).isEqualTo(label);
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void writesVersion1WithOrWithoutAMapping(boolean mapped) throws IOException {
		Journal journal = new Journal(this.directory.resolve("slot-0/0000000001-5f0c1a52-7d0e-4b8e-9a41-3c6f2b7d9e10"),
				null);
		journal.create();
		SegmentWriter writer = SegmentWriter.create(journal, 4096, mapped);
		for (Unit unit : UNITS) {
			writer.append(TestSpools.record(unit, ACCEPTED_AT), unit.count());
		}
		writer.seal();
		journal.lastTicket = 4;
		journal.note(0, 0, false, false);
		journal.close();
		for (Path file : List.of(writer.segment().file, journal.directory.resolve(Checkpoint.FILE))) {
			assertThat(file).hasSameBinaryContentAs(FIXTURE.resolve(this.directory.relativize(file)));
		}
	}

}
