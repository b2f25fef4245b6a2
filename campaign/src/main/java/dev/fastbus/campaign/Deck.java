package dev.fastbus.campaign;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * Deals faults: first an opening hand, so that even a short campaign has every kind, then
 * shuffled decks, so that a long one has each in proportion to its weight.
 */
final class Deck {

	private final List<FaultKind> weighted;

	private final Random random;

	private final List<FaultKind> left;

	Deck(List<FaultKind> opening, List<FaultKind> kinds, Random random) {
		this.weighted = kinds.stream().flatMap((kind) -> Collections.nCopies(kind.weight(), kind).stream()).toList();
		this.random = random;
		this.left = new ArrayList<>(opening);
	}

	boolean isEmpty() {
		return this.weighted.isEmpty();
	}

	/**
	 * Deals a fault again before the next deck.
	 */
	void putBack(FaultKind kind) {
		this.left.add(kind);
	}

	FaultKind next() {
		if (this.left.isEmpty()) {
			this.left.addAll(this.weighted);
		}
		return this.left.remove(this.random.nextInt(this.left.size()));
	}

}
