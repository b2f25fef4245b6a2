package dev.fastbus.cache;

import java.net.URI;
import java.time.DayOfWeek;
import java.util.ArrayList;
import java.util.Date;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;

import org.springframework.cache.interceptor.SimpleKey;

import static org.assertj.core.api.Assertions.assertThat;

class KeyFormsTests {

	@Test
	void formsAndTheMessageThatCarriesThemNeverChange() {
		assertThat(Stream.of("a", 7, DayOfWeek.MONDAY, new SimpleKey("a", null), new Plain("a", List.of(1.5)))
			.map((key) -> HexFormat.of().toHexDigits(KeyForms.of(key)))).containsExactly("ca978112ca1bbdcb",
					"7902699be42c8a8f", "1dcddd5bd3810ab3", "1b42867acff41a79", "86e4d4df10bb2529");
		Evictions evictions = new Evictions(3, Map.of(1L, List.of(2L, KeyForms.NONE)));
		assertThat(evictions.toBytes()).asHexString()
			.isEqualTo("01" + "0000000000000003" + "0000000000000001" + "0000000000000002" + "0000000000000001"
					+ "0000000000000000");
		assertThat(Evictions.parse(evictions.toBytes())).isEqualTo(evictions);
		assertThat(Evictions.parse(new byte[] { 2, 0, 0, 0, 0, 0, 0, 0, 0 })).isNull();
	}

	@Test
	void equalKeysHaveOneFormWhateverTheirClassesAndOrder() {
		assertSameForm(List.of(1, 2), new ArrayList<>(List.of(1, 2)));
		assertSameForm(new LinkedHashSet<>(List.of("a", "b")), new LinkedHashSet<>(List.of("b", "a")));
		assertSameForm(Map.of("a", 1, "b", 2), new TreeMap<>(Map.of("b", 2, "a", 1)).descendingMap());
		assertSameForm(new SimpleKey(new int[] { 1 }, "a"), new SimpleKey(new int[] { 1 }, "a"));
		assertSameForm(new Date(0), new java.sql.Date(0));
		assertThat(KeyForms.of(new SimpleKey(1, 2))).isNotEqualTo(KeyForms.of(new SimpleKey(2, 1)));
	}

	@Test
	void keyWhoseEqualityIsUnknownHasNoForm() {
		List<Object> cyclic = new ArrayList<>();
		cyclic.add(cyclic);

		assertThat(Stream
			.of(new Object(), new Caseless("a"), new int[0], new SimpleKey("a", new Caseless("a")),
					new Plain("a", List.of(URI.create("HTTP://a"))), cyclic)
			.map(KeyForms::of)).containsOnly(KeyForms.NONE);
	}

	private static void assertSameForm(Object key, Object equal) {
		assertThat(key).isEqualTo(equal);
		assertThat(KeyForms.of(key)).isEqualTo(KeyForms.of(equal)).isNotEqualTo(KeyForms.NONE);
	}

	private record Plain(String name, List<?> parts) {
	}

	private record Caseless(String name) {

		@Override
		public boolean equals(Object other) {
			return other instanceof Caseless that && this.name.equalsIgnoreCase(that.name);
		}

		@Override
		public int hashCode() {
			return this.name.length();
		}

	}

}
