package dev.fastbus.postgres;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableListeners;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.awaitility.Awaitility.await;

class ServerEncodingTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@ParameterizedTest
	@CsvSource({ "WIN1252, café€", "EUC_JP, 価格", "SQL_ASCII, цены" })
	void textThatTheEncodingHasWorksEverywhere(String encoding, String word) {
		try (TestInstance instance = on(encoding).start()) {
			send(instance,
					OutgoingMessage.of(word + "." + word, "цены").withHeader(word, word).withIdempotencyKey(word));
			Heard heard = new Heard();

			instance.bean(DurableListeners.class).subscribe(word, word + ".*", StartPosition.earliest(), heard);

			await().atMost(TIMEOUT).until(() -> heard.events.contains(word + "." + word + " цены"));
			assertThat(instance.bean(BroadcastHistory.class).latest(word + "." + word).orElseThrow().headers())
				.containsEntry(word, word);
		}
	}

	@Test
	void patternThatTheEncodingLacksMatchesNothingAndHearsOfLosses() {
		try (TestInstance instance = on("WIN1252").with("fastbus.history.retry-timeout=0").start()) {
			send(instance, OutgoingMessage.of("prices.tea", "one"));
			assertThat(send(instance, OutgoingMessage.of("цены.чай", "two"))).isInstanceOf(Outcome.Discarded.class);
			send(instance, OutgoingMessage.of("prices.tea", "three"));
			Heard heard = new Heard();

			assertThat(instance.bean(BroadcastHistory.class).latest("цены.чай")).isEmpty();
			instance.receiver().subscribe("цены.*", StartPosition.earliest(), heard);

			await().atMost(TIMEOUT).until(() -> heard.events.equals(List.of("DISCARDED_BY_SENDER")));
		}
	}

	// EUC_JP stores the broken bar as its full-width form.
	@ParameterizedTest
	@CsvSource({ "WIN1252, ц", "EUC_JP, ¦" })
	void messageWithTextThatWouldNotComeBackIsRefusedForThatReason(String encoding, String text) {
		try (TestInstance instance = on(encoding).start()) {
			OutgoingMessage plain = OutgoingMessage.of("a", "one");
			for (OutgoingMessage message : List.of(OutgoingMessage.of(text, "one"), plain.withHeader("h", text),
					plain.withIdempotencyKey(text))) {
				assertThat(send(instance, message)).isInstanceOf(Outcome.Discarded.class);
			}

			assertThat(instance.awaitFailures(3))
				.allSatisfy((failure) -> assertThat(failure.cause()).hasStackTraceContaining("encoding"));
		}
	}

	@ParameterizedTest
	@CsvSource({ "WIN1252, ц", "EUC_JP, ¦" })
	void suchTextIsRefusedInATransactionAndAsADurableName(String encoding, String text) {
		try (TestInstance instance = on(encoding).with("fastbus.mode=sync").start()) {
			assertThatException()
				.isThrownBy(() -> instance.bean(TransactionTemplate.class)
					.execute((status) -> instance.broadcaster().broadcast(text, "one")))
				.withStackTraceContaining("database's encoding");
			assertThatException()
				.isThrownBy(() -> instance.bean(DurableListeners.class)
					.subscribe(text, "a", StartPosition.earliest(), new Heard()))
				.withStackTraceContaining("database's encoding");
		}
	}

	@Test
	void durableListenerThatCannotBeStoredStopsStartUp() {
		assertThatException().isThrownBy(on("WIN1252").withClasses(Prices.class)::start)
			.withStackTraceContaining("encoding");
	}

	@Test
	void sqlCannotSendAChannelThatReadersCouldNotDecode() {
		on("SQL_ASCII").start().close();

		assertThatException()
			.isThrownBy(() -> this.database
				.execute("SELECT fastbus_log.broadcast(convert_from('\\x636166e9', 'SQL_ASCII'), 'one')"))
			.withMessageContaining("UTF8");
		this.database.execute("SELECT fastbus_log.broadcast('цены', 'one')");
	}

	private TestInstance.Builder on(String encoding) {
		try (TestDatabase other = PostgresServer.shared().createDatabase()) {
			other.execute("DROP DATABASE " + this.database.name());
			other.execute("CREATE DATABASE " + this.database.name() + " TEMPLATE template0 ENCODING " + encoding);
		}
		return TestInstance.on(this.database);
	}

	private static Outcome send(TestInstance instance, OutgoingMessage message) {
		return instance.broadcaster().broadcast(message).await(TIMEOUT);
	}

	static class Prices {

		@BroadcastListener(value = "цены.*", durable = "prices")
		void on(String text) {
		}

	}

	private static final class Heard implements BroadcastHandler {

		final List<String> events = new CopyOnWriteArrayList<>();

		@Override
		public void onMessage(ReceivedMessage message) {
			this.events.add(message.channel() + " " + message.text());
		}

		@Override
		public void onGap(Gap gap) {
			this.events.add(gap.reason().name());
		}

	}

}
