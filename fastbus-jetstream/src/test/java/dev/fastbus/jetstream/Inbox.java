package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/** Notes payloads, and gaps by their reason. */
final class Inbox implements BroadcastHandler {

	final List<String> seen = new CopyOnWriteArrayList<>();

	@Override
	public void onMessage(ReceivedMessage message) {
		this.seen.add(message.text());
	}

	@Override
	public void onGap(Gap gap) {
		this.seen.add(gap.reason().name());
	}

	void awaitExactly(String... expected) {
		await().pollInterval(Duration.ofMillis(10))
			.atMost(Duration.ofSeconds(30))
			.untilAsserted(() -> assertThat(this.seen).containsExactly(expected));
	}

}
