package dev.fastbus.campaign.history;

import dev.fastbus.DeliveryMode;

/**
 * The sending threads of a worker. Each has a channel of its own.
 */
public enum Sender {

	SYNC(DeliveryMode.SYNC, "plain"), RETRY(DeliveryMode.RETRY, "plain"),
	REPORT_AND_DISCARD(DeliveryMode.REPORT_AND_DISCARD, "plain"),
	STORE_AND_FORWARD(DeliveryMode.STORE_AND_FORWARD, "plain"), BULK(DeliveryMode.RETRY, "bulk"),
	SYNC_TX(DeliveryMode.SYNC, "tx"), RETRY_TX(DeliveryMode.RETRY, "tx"),
	REPORT_AND_DISCARD_TX(DeliveryMode.REPORT_AND_DISCARD, "tx"),
	STORE_AND_FORWARD_TX(DeliveryMode.STORE_AND_FORWARD, "tx"), SYNC_OPTIONS(DeliveryMode.SYNC, "options"),
	RETRY_OPTIONS(DeliveryMode.RETRY, "options"),
	REPORT_AND_DISCARD_OPTIONS(DeliveryMode.REPORT_AND_DISCARD, "options"),
	STORE_AND_FORWARD_OPTIONS(DeliveryMode.STORE_AND_FORWARD, "options");

	private final DeliveryMode mode;

	private final String channel;

	Sender(DeliveryMode mode, String style) {
		this.mode = mode;
		this.channel = "load." + mode.label() + "." + style;
	}

	public DeliveryMode mode() {
		return this.mode;
	}

	public String channel() {
		return this.channel;
	}

	public boolean usesTransactions() {
		return this.channel.endsWith(".tx");
	}

	public boolean usesOptions() {
		return this.channel.endsWith(".options");
	}

	/**
	 * The spool's sender sets none: the next life could discard such a message, and would
	 * have no receipt to record that by.
	 */
	public boolean setsExpectations() {
		return usesOptions() && this.mode != DeliveryMode.STORE_AND_FORWARD;
	}

}
