package dev.fastbus.spool;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogMessage;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

import org.springframework.util.FileSystemUtils;

import static org.assertj.core.api.Assertions.assertThat;

class CorruptionTests {

	@Property(seed = "5", tries = 400)
	void damageAnywhereLosesOnlyWhatItTouchesAndEveryLossIsCounted(@ForAll long seed, @ForAll Harm harm)
			throws Exception {
		Random random = new Random(seed);
		Path directory = Files.createTempDirectory("spool");
		try {
			List<String> sent = fill(directory, random);
			List<Path> segments = TestSpools.segments(directory);
			Path victim = segments.get(random.nextInt(segments.size()));
			byte[] before = Files.readAllBytes(victim);
			byte[] after = harm.apply(before.clone(), random.nextInt(before.length), random);
			Files.write(victim, after);
			Slots slots = new Slots(directory, Disk.LOCAL);
			try (BareSpool bare = new BareSpool(directory, 1 << 20, true)) {
				long recovered = bare.spool.pending();
				List<String> read = TestSpools.texts(bare.drain());
				if (recovered == 0) {
					assertThat(Arrays.copyOf(after, 8)).as("only another version is refused")
						.isNotEqualTo(Arrays.copyOf(before, 8));
					assertThat(victim).hasBinaryContent(after);
					return;
				}
				assertThat(read).isEqualTo(sent.stream().filter(read::contains).toList());
				int lost = sent.size() - read.size();
				assertThat(bare.spool.pending()).isZero();
				assertThat(read.size() + bare.discarded.get()).isEqualTo(recovered);
				boolean headerIntact = Arrays.equals(Arrays.copyOf(after, 16), Arrays.copyOf(before, 16))
						&& after.length >= 16;
				assertThat(bare.discarded.intValue()).isBetween(lost, headerIntact ? lost : lost + 1);
				if (harm == Harm.FLIP_BIT) {
					assertThat(lost).as("one unit at most").isLessThanOrEqualTo(3);
				}
				slots.lookForDamagedFiles();
				assertThat(slots.damagedFiles()).hasSize((bare.discarded.get() > 0) ? 1 : 0)
					.allSatisfy((kept) -> assertThat(kept).hasBinaryContent(after));
			}
		}
		finally {
			FileSystemUtils.deleteRecursively(directory);
		}
	}

	@Property(seed = "5", tries = 2000)
	void bodyWithAGoodChecksumButBadContentIsNeverLargerThanItsBytes(@ForAll long seed) {
		Random random = new Random(seed);
		Unit unit = new Unit(List.of(new LogMessage("orders", new byte[9], Map.of("k", "v"), 5)), false,
				new Unit.Conditions("key", List.of(new Expectation("orders", 1))));
		byte[] record = TestSpools.record(unit, 0);
		byte[] body = Arrays.copyOfRange(record, SegmentFormat.FRAME_SIZE, record.length);
		Harm harm = Harm.values()[random.nextInt(Harm.values().length)];
		byte[] harmed = harm.apply(body, random.nextInt(body.length), random);
		Unit decoded = new RecordBody().decode(ByteBuffer.wrap(harmed), random.nextBoolean() ? 1 : Integer.MAX_VALUE, 1,
				0);
		assertThat((decoded != null) ? decoded.messages().get(0).payload().length : 0)
			.isLessThanOrEqualTo(harmed.length);
	}

	private static List<String> fill(Path directory, Random random) throws Exception {
		List<String> sent = new ArrayList<>();
		try (BareSpool bare = new BareSpool(directory, 8192, random.nextBoolean())) {
			for (int units = 1 + random.nextInt(20); units > 0; units--) {
				String[] texts = new String[1 + random.nextInt(3)];
				Arrays.setAll(texts, (i) -> (sent.size() + i) + "x".repeat(random.nextInt(60)));
				bare.append(TestSpools.unit(texts));
				sent.addAll(List.of(texts));
			}
		}
		return sent;
	}

	enum Harm {

		TRUNCATE, FLIP_BIT, ZEROS, NOISE, HUGE_LENGTH, CUT_OUT;

		byte[] apply(byte[] bytes, int offset, Random random) {
			int end = Math.min(bytes.length, offset + 1 + random.nextInt(200));
			switch (this) {
				case TRUNCATE -> {
					return Arrays.copyOf(bytes, offset);
				}
				case FLIP_BIT -> bytes[offset] ^= (byte) (1 << random.nextInt(8));
				case ZEROS -> Arrays.fill(bytes, offset, end, (byte) 0);
				case NOISE -> IntStream.range(offset, end).forEach((i) -> bytes[i] = (byte) random.nextInt());
				case HUGE_LENGTH -> {
					Arrays.fill(bytes, offset, Math.min(bytes.length, offset + 4), (byte) 0xff);
					bytes[offset] = 0x7f;
				}
				case CUT_OUT -> {
					System.arraycopy(bytes, end, bytes, offset, bytes.length - end);
					return Arrays.copyOf(bytes, bytes.length - (end - offset));
				}
			}
			return bytes;
		}

	}

}
