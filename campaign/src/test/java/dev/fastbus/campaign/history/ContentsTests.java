package dev.fastbus.campaign.history;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class ContentsTests {

	@Test
	void sizesRunFromNothingToLargeAndLeaveNoneOutWhereARowOutgrowsItsPage() {
		int[] sizes = ids(10_000).mapToInt((id) -> Contents.payload(id).length).toArray();

		assertThat(sizes).contains(0, 1, 7, 8);
		assertThat(sizes).contains(IntStream.range(7_900, 8_020).toArray());
		assertThat(IntStream.of(sizes).filter((size) -> size > 500_000)).isNotEmpty();
	}

	@Test
	void messageIsIdentifiedOnlyIfEveryByteAndHeaderIsRight() {
		ids(500).forEach((id) -> {
			byte[] payload = Contents.payload(id);
			Map<String, String> headers = Contents.headers(id);
			assertThat(Contents.identify(payload, headers)).isEqualTo(id);

			Map<String, String> more = new HashMap<>(headers);
			more.put("extra", "");
			assertThat(Contents.identify(payload, more)).isEqualTo(-1);
			if (payload.length > 0) {
				payload[payload.length - 1] ^= 1;
				assertThat(Contents.identify(payload, headers)).isNotEqualTo(id);
			}
		});
	}

	private static LongStream ids(int count) {
		long first = Ids.first(1, Sender.SYNC_OPTIONS);
		return LongStream.range(first, first + count);
	}

}
