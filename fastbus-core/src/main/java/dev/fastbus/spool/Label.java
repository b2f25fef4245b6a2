package dev.fastbus.spool;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

import org.jspecify.annotations.Nullable;

/**
 * Says which bus a slot's messages were sent to.
 * <p>
 * Release 0.1.0 can't remove a journal that holds a file it doesn't know, so the label
 * lies beside the journals. That release also drains and reuses a slot without touching
 * the label, which therefore names its journals, and is void once they are gone.
 *
 * @param id the bus's id, or {@code null} if it was never reached
 * @param address where it was looked for, if that is known
 * @param journals the names of the journals that it was written for
 */
record Label(@Nullable String id, @Nullable String address, List<String> journals) {

	static final String FILE = "bus";

	private static final int MAX_SIZE = 1024 * 1024;

	/**
	 * Reads the label of what a slot holds. The slot need not be locked.
	 * @return the label, or {@code null} if nothing in the slot names a bus
	 */
	static @Nullable Label read(Path slot) throws IOException {
		Map<String, String> values = new HashMap<>();
		try (InputStream in = Files.newInputStream(slot.resolve(FILE))) {
			new String(in.readNBytes(MAX_SIZE), StandardCharsets.UTF_8).lines()
				.map((line) -> line.split("=", 2))
				.filter((pair) -> pair.length == 2 && !pair[1].isBlank())
				.forEach((pair) -> values.put(pair[0].strip(), pair[1].strip()));
		}
		catch (NoSuchFileException ex) {
			return null;
		}
		// With its list of journals damaged, it can't be known to be void.
		String journals = values.get("runs");
		Label label = new Label(values.get("id"), values.get("address"),
				(journals != null) ? List.of(journals.split(" ", -1)) : List.of());
		List<String> present = SpoolFiles.list(slot, Journal.NAME).stream().map(SpoolFiles::name).toList();
		boolean holds = journals == null || present.isEmpty() || present.stream().anyMatch(label.journals::contains);
		return holds ? label : null;
	}

	/**
	 * Replaces a slot's label in one step.
	 */
	void write(Path slot) throws IOException {
		String text = "id=" + Objects.toString(this.id, "") + "\naddress=" + Objects.toString(this.address, "")
				+ "\nruns=" + String.join(" ", this.journals) + "\n";
		Path unfinished = slot.resolve(FILE + ".tmp");
		try (RandomAccessFile file = SpoolFiles.open(unfinished)) {
			file.setLength(0);
			file.write(text.getBytes(StandardCharsets.UTF_8));
			file.getFD().sync();
		}
		Files.move(unfinished, slot.resolve(FILE), StandardCopyOption.ATOMIC_MOVE);
	}

}
