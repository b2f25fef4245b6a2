package dev.fastbus.campaign.history;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import dev.fastbus.campaign.history.Event.Kind;

import static org.assertj.core.api.Assertions.assertThat;

class JournalTests {

	@Test
	void joinsOnlyEventsThatContinueEachOther(@TempDir Path directory) throws IOException {
		Journal journal = new Journal(directory.resolve("journal"));
		List<Event> apart = List.of(new Event(Kind.MESSAGE, 12, 103, 7, 1), new Event(Kind.MESSAGE, 13, 104, 8, 1),
				new Event(Kind.MESSAGE, 13, 105, 8, 1), new Event(Kind.GAP_EXPIRED, 14, 106, 8, 1),
				new Event(Kind.GAP_EXPIRED, 15, 107, 8, 1));

		journal.record(new Event(Kind.MESSAGE, 10, 100, 7, 1));
		journal.record(new Event(Kind.MESSAGE, 11, 101, 7, 1));
		apart.forEach(journal::record);

		assertThat(Journal.read(directory.resolve("journal"))).hasSize(6)
			.startsWith(new Event(Kind.MESSAGE, 10, 100, 7, 2))
			.endsWith(apart.toArray(Event[]::new));
	}

	@Test
	void isReadableWithoutACloseHoweverLongItGets(@TempDir Path directory) throws IOException {
		Journal journal = new Journal(directory.resolve("journal"));
		List<Event> events = IntStream.range(0, 10_000).mapToObj((i) -> Event.of(Kind.STORED, 2L * i, 1)).toList();

		events.forEach(journal::record);

		assertThat(Journal.read(directory.resolve("journal"))).isEqualTo(events);
	}

}
