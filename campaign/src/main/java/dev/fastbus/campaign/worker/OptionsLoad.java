package dev.fastbus.campaign.worker;

import java.time.Duration;

import dev.fastbus.Broadcaster;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Sender;

/**
 * Sends a few single messages with keys and expectations. A burst has three, so twins
 * share some bursts and not others.
 */
final class OptionsLoad extends PlainLoad {

	private final Listeners.Everything seen;

	OptionsLoad(Sender sender, LifeFiles files, long seed, Broadcaster broadcaster, Lull lull,
			Listeners.Everything seen) {
		super(sender, files, seed, broadcaster, lull, Duration.ofMillis((sender == Sender.SYNC_OPTIONS) ? 200 : 400),
				3);
		this.seen = seen;
	}

	@Override
	boolean sendsUnit() {
		return false;
	}

	@Override
	OutgoingMessage message(long id) {
		OutgoingMessage message = super.message(id);
		return switch (Contents.option(id)) {
			case KEYED -> message.withIdempotencyKey("key-" + Math.min(id, Contents.twin(id)));
			case CONDITIONAL -> {
				long expected = this.seen.lastSequenceOf(this.sender);
				this.calls.record(new Event(Event.Kind.EXPECTS, id, expected, 0, 1));
				yield message.withExpectedSequence(ExpectedSequence.ofChannel(expected));
			}
			default -> message;
		};
	}

}
