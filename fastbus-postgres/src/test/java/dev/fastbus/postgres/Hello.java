package dev.fastbus.postgres;

import java.time.Duration;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Bus;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.bus.BusBuilder;

/**
 * The program that docs/plain-java.md shows.
 */
class Hello implements BroadcastHandler {

	public static void main(String[] args) {
		String url = args[0];
		String user = args[1];
		String password = args[2];
		try (Bus bus = BusBuilder.on(PostgresStore.at(url, user, password).build()).start()) {
			Subscription greetings = bus.receiver().subscribe("greetings.*", StartPosition.now(), new Hello());
			bus.broadcaster().broadcast("greetings.en", "Hello").await(Duration.ofSeconds(10));
			greetings.awaitCaughtUp(Duration.ofSeconds(10));
		}
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		System.out.println(message.channel() + ": " + message.text());
	}

	@Override
	public void onGap(Gap gap) {
		System.out.println("Missed some: " + gap);
	}

}
