package dev.fastbus.receive;

import java.util.List;

import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;

/**
 * Feeds several handlers from one cursor, each with its own pattern and batch size. A
 * batch that fails is narrowed for that handler alone.
 *
 * @param targets the handlers; the first gets the gaps
 */
record SharedCursorHandler(List<Target> targets) implements CursorHandler {

	int batchSize() {
		return this.targets.stream().mapToInt((target) -> target.selection().batchSize()).max().orElseThrow();
	}

	@Override
	public boolean onMessages(List<ReceivedMessage> messages, Cursor cursor) {
		for (Target target : this.targets) {
			Selection selection = target.selection();
			List<ReceivedMessage> wanted = messages.stream()
				.filter((message) -> selection.pattern().matches(message.channel()))
				.toList();
			for (int from = 0; from < wanted.size(); from += selection.batchSize()) {
				if (!target.handler()
					.onMessages(wanted.subList(from, Math.min(wanted.size(), from + selection.batchSize())), cursor)) {
					return false;
				}
			}
		}
		return true;
	}

	@Override
	public boolean isAwaited() {
		return true;
	}

	@Override
	public void onGap(Gap gap) {
		this.targets.get(0).handler().onGap(gap);
	}

	/**
	 * One handler, and what it wants.
	 */
	record Target(Selection selection, CursorHandler handler) {
	}

}
