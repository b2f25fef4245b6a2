package dev.fastbus.testbed;

import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;

/** The one-shot faults that haven't met their statement yet, oldest first. */
final class Traps {

	private final List<Trap> armed = new ArrayList<>();

	synchronized <F extends Fault> F arm(Action action, F fault) {
		return arm(action, fault, Partway.bytes(0));
	}

	synchronized <F extends Fault> F arm(Action action, F fault, Partway point) {
		this.armed.add(new Trap(action, fault, point));
		return fault;
	}

	synchronized @Nullable Trap spring(List<String> statements) {
		for (int i = 0; i < this.armed.size(); i++) {
			if (this.armed.get(i).fault().matches(statements)) {
				return this.armed.remove(i);
			}
		}
		return null;
	}

	synchronized void disarm() {
		this.armed.forEach((trap) -> trap.fault().fail(new IllegalStateException("The fault was disarmed")));
		this.armed.clear();
	}

	enum Action {

		CUT_PARTWAY, SILENCE_PARTWAY, CUT_AFTER, HOLD

	}

	record Trap(Action action, Fault fault, Partway point) {
	}

}
