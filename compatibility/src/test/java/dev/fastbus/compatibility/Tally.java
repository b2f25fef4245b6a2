package dev.fastbus.compatibility;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;

import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * A durable listener of the {@link Shop} that writes each number that it gets.
 */
record Tally(ApplicationContext context, JdbcTemplate jdbc) implements BroadcastHandler {

	void onOnePartition() {
		listeners().subscribe("tally", "tally.*", StartPosition.earliest(), this);
	}

	/** Needs 0.2.0. */
	void inPartitions(int partitions) {
		listeners().subscribe("tally", "tally.*", StartPosition.earliest(),
				DurableOptions.defaults().withPartitions(partitions), this);
	}

	private DurableListeners listeners() {
		return this.context.getBean(DurableListeners.class);
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		this.jdbc.update("INSERT INTO tally (number) VALUES (?)", Integer.valueOf(message.text()));
	}

	@Override
	public void onGap(Gap gap) {
		throw new IllegalStateException("Unexpected " + gap);
	}

}
