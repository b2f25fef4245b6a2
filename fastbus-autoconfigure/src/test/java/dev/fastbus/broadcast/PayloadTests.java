package dev.fastbus.broadcast;

import java.sql.Connection;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import org.springframework.util.DigestUtils;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

@Tag("storage")
class PayloadTests extends BroadcastTestCase {

	private static final int MAX_SIZE = 4 * 1024 * 1024;

	private final BlockingQueue<Object> received = new LinkedBlockingQueue<>();

	private Broadcaster broadcaster;

	@BeforeEach
	void subscribe() {
		this.broadcaster = start("fastbus.mode=sync");
		this.instance.receiver().subscribe("**", StartPosition.now(), new BroadcastHandler() {

			@Override
			public void onMessage(ReceivedMessage message) {
				PayloadTests.this.received.add(message);
			}

			@Override
			public void onGap(Gap gap) {
				PayloadTests.this.received.add(gap);
			}

		});
	}

	@Test
	void binaryPayloadsOfAnySizeRoundTrip() throws Exception {
		for (int size : new int[] { 0, 1, 7999, 8000, 8001, MAX_SIZE }) {
			byte[] payload = new byte[size];
			new Random(size).nextBytes(payload);
			Arrays.fill(payload, 0, Math.min(size, 3), (byte) 0);
			this.broadcaster.broadcast("bytes", payload);
			assertThat(next().bytes()).isEqualTo(payload);
			assertThat(last("md5(payload)")).isEqualTo(DigestUtils.md5DigestAsHex(payload));
		}
	}

	@Test
	void channelsHeadersAndTextInAnyScriptRoundTrip() throws Exception {
		for (String text : List.of("заказы.新しい", "o'brien\"; DROP TABLE x; --", "{a,b}\\%_ $1?", "a*b", "NULL",
				"😀".repeat(255))) {
			this.broadcaster.broadcast(OutgoingMessage.of(text, text + "\0\r\n").withHeader(text, text + "\n"));
			ReceivedMessage message = next();
			assertThat(message.channel()).isEqualTo(text).isEqualTo(last("channel"));
			assertThat(message.text()).isEqualTo(text + "\0\r\n");
			assertThat(message.headers()).isEqualTo(Map.of(text, text + "\n"));
			assertThat(last("headers ->> channel")).isEqualTo(text + "\n");
		}
	}

	@Test
	void objectsTravelAsJsonWithNoClassName() throws Exception {
		Order order = new Order("o-17", Instant.parse("2026-01-02T03:04:05Z"));
		this.broadcaster.broadcast("orders", order);
		assertThat(next().as(Order.class)).isEqualTo(order);
		assertThat(stored()).containsExactly("{\"id\":\"o-17\",\"at\":\"2026-01-02T03:04:05Z\"}");
	}

	@Test
	void bytesAreCopiedAtTheCall() throws Exception {
		byte[] payload = { 1 };
		try (Connection lock = lockLog()) {
			Broadcaster queued = this.broadcaster.withMode(DeliveryMode.RETRY);
			queued.broadcast("bytes", "ahead");
			awaitWriterAtLock();
			queued.broadcast("bytes", payload);
			payload[0] = 2;
		}
		next();
		assertThat(next().bytes()).containsExactly(1);
	}

	@Test
	void badInputIsRefusedAtTheCallNamingTheCause() {
		assertRefused(null, "x", "channel must not be null");
		assertRefused("orders", null, "payload must not be null");
		assertRefused("", "x", "1 to 255 characters, not 0");
		assertRefused("c".repeat(256), "x", "1 to 255 characters, not 256");
		assertRefused("a\nb", "x", "control character (U+000A) at index 1");
		assertRefused("a..b", "x", "empty segment");
		assertRefused("orders.*", "x", "only a pattern may have");
		assertRefused("a\ud800", "x", "lone surrogate (U+D800)");
		assertRefused("orders", "x\udc00", "lone surrogate (U+DC00) at index 1");
		assertRefused("orders", Map.of("k", "\ud800"), "lone surrogate");
		assertRefused("orders", new byte[MAX_SIZE + 1],
				"4,194,305 bytes of payload and headers, and fastbus.max-message-size is 4,194,304");
		assertRefused(OutgoingMessage.of("orders", new byte[MAX_SIZE]).withHeader("k", "é"), "4,194,307 bytes");
		assertRefused(OutgoingMessage.of("orders", "x").withHeader("k", "\0"), "header value has a NUL");
		assertRefused(null, "message must not be null");
		assertThatIllegalArgumentException().isThrownBy(() -> this.broadcaster.broadcastAll(List.of()));
		assertThat(this.instance.count("messages.accepted")).isZero();
		assertThat(this.instance.count("messages.rejected", "reason", "invalid")).isEqualTo(14);
	}

	private void assertRefused(String channel, Object payload, String cause) {
		assertThatIllegalArgumentException().isThrownBy(() -> this.broadcaster.broadcast(channel, payload))
			.withMessageContaining(cause);
	}

	private void assertRefused(OutgoingMessage message, String cause) {
		assertThatIllegalArgumentException().isThrownBy(() -> this.broadcaster.broadcast(message))
			.withMessageContaining(cause);
	}

	private String last(String expression) {
		return this.database
			.queryStrings("SELECT " + expression + " FROM fastbus_log.message ORDER BY sequence DESC LIMIT 1")
			.get(0);
	}

	private ReceivedMessage next() throws InterruptedException {
		return (ReceivedMessage) this.received.poll(30, TimeUnit.SECONDS);
	}

	record Order(String id, Instant at) {
	}

}
