package dev.fastbus.receive;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;

/**
 * Replays a whole log in a process of its own, beside a subscription that is blocked.
 */
final class SmallHeapReplay {

	private SmallHeapReplay() {
	}

	public static void main(String[] args) {
		try (TestInstance instance = TestInstance.builder()
			.with("spring.datasource.url=" + args[0], "spring.datasource.username=" + args[1])
			.start()) {
			Inbox blocked = new Inbox().blockingOn("x".repeat(16 * 1024));
			Subscription idle = instance.receiver().subscribe("a", StartPosition.earliest(), blocked);
			AtomicLong bytes = new AtomicLong();
			instance.receiver().subscribe("a", StartPosition.earliest(), new Inbox() {

				@Override
				public void onMessage(ReceivedMessage message) {
					bytes.addAndGet(message.bytes().length);
				}

			}).awaitCaughtUp(Duration.ofMinutes(2));
			System.out.println("replayed " + bytes + " bytes");
			idle.close();
			blocked.release();
		}
	}

}
