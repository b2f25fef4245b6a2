package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

import dev.fastbus.Subscription;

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

	synchronized void subscribe(Function<ListenerGroup, Subscription> subscriber) {
		if (!this.closed) {
			this.groups.forEach((group) -> this.subscriptions.add(subscriber.apply(group)));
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
