package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.bus.DefaultBus;

/**
 * The listeners of one bean, and their subscriptions.
 */
final class ListenerBean {

	private final List<ListenerGroup> groups;

	private final List<Subscription> subscriptions = new ArrayList<>();

	private boolean closed;

	ListenerBean(List<ListenerGroup> groups) {
		this.groups = groups;
	}

	List<ListenerGroup> groups() {
		return this.groups;
	}

	List<DefaultBus> buses() {
		return this.groups.stream().map(ListenerGroup::bus).distinct().toList();
	}

	/**
	 * Subscribes the listeners of one bus. Each bus becomes ready in its own time.
	 */
	synchronized void subscribe(DefaultBus bus, Position after) {
		for (ListenerGroup group : this.groups) {
			if (!this.closed && group.bus().equals(bus)) {
				this.subscriptions.add(group.subscribe(after));
			}
		}
	}

	synchronized void close() {
		this.closed = true;
		this.subscriptions.forEach(Subscription::close);
	}

	@Override
	public String toString() {
		return this.groups.stream().map(ListenerGroup::name).toList().toString();
	}

}
