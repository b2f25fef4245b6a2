package dev.fastbus;

import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

class PositionFormatTests {

	private static final String ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

	// Browsers and applications keep these texts, so every later version must read them.
	@ParameterizedTest
	@CsvSource({ "AQAAAAAAAAAAAAAAAAAAAACFCX-2, 0, 0", "AQAAAAAAAAAB__________-1eFCz, 1, -1",
			"AQAAAR9x-wTLwSfZS22L_EuwUWRf, 1234567890123, -4528411982314079157",
			"AX__________gAAAAAAAAABpKYOd, 9223372036854775807, -9223372036854775808" })
	void firstFormatStaysReadable(String text, long sequence, long batchId) {
		assertThat(Position.parse(text)).isEqualTo(Position.of(sequence, batchId)).hasToString(text);
	}

	@Test
	void jsonIsTheText() {
		Position position = Position.of(1, -1);
		String json = JsonMapper.shared().writeValueAsString(position);
		assertThat(json).isEqualTo("\"" + position + "\"");
		assertThat(JsonMapper.shared().readValue(json, Position.class)).isEqualTo(position);
	}

	@Test
	void validChecksumDoesNotExcuseTheContent() {
		assertThatIllegalArgumentException().isThrownBy(() -> Position.parse("AgAAAAAAAAABAAAAAAAAAAFjcU4c"))
			.withMessageContaining("newer version");
		assertThatIllegalArgumentException().isThrownBy(() -> Position.parse("Af__________AAAAAAAAAAEectMC"))
			.withMessageContaining("0 or more");
	}

	@Property(seed = "1")
	void textIsUrlSafeAndReadsBack(@ForAll("positions") Position position) {
		assertThat(position.toString()).matches("[A-Za-z0-9_-]+");
		assertThat(Position.parse(position.toString())).isEqualTo(position).hasSameHashCodeAs(position);
	}

	@Property(seed = "2")
	void anyChangedCharacterIsRefused(@ForAll("positions") Position position, @ForAll @IntRange(max = 27) int index,
			@ForAll("characters") char replacement) {
		char[] text = position.toString().toCharArray();
		Assume.that(text[index] != replacement);
		text[index] = replacement;

		assertMalformed(new String(text));
	}

	@Property(seed = "3")
	void textCutShortOrExtendedIsRefused(@ForAll("positions") Position position, @ForAll @IntRange(max = 27) int length,
			@ForAll("characters") char extra) {
		assertMalformed(position.toString().substring(0, length));
		assertMalformed(position.toString() + extra);
	}

	@Property(seed = "4")
	void noiseIsRefused(@ForAll("noise") String text) {
		assertMalformed(text);
	}

	@Provide
	Arbitrary<Position> positions() {
		return Combinators.combine(Arbitraries.longs().greaterOrEqual(0), Arbitraries.longs()).as(Position::of);
	}

	@Provide
	Arbitrary<Character> characters() {
		return Arbitraries.oneOf(Arbitraries.of((ALPHABET + "=+/ \n").toCharArray()), Arbitraries.chars().all());
	}

	@Provide
	Arbitrary<String> noise() {
		return Arbitraries.oneOf(Arbitraries.strings().all(), Arbitraries.strings().withChars(ALPHABET).ofLength(28));
	}

	private static void assertMalformed(String text) {
		assertThatIllegalArgumentException().isThrownBy(() -> Position.parse(text))
			.withMessageStartingWith("Malformed position");
	}

}
