package dev.fastbus.jetstream;

import java.util.LinkedHashMap;
import java.util.Map;

import dev.fastbus.Position;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Finds a channel's last sequence by reading backward. It remembers recent answers, and
 * how far an unfinished search came, so no record is read twice for one channel. Not
 * thread-safe.
 */
final class ChannelSearch {

	private static final int MAX_CHANNELS = 10_000;

	private final RecordLog log;

	private final Map<String, Search> searches = new LinkedHashMap<>(16, 0.75f, true);

	ChannelSearch(RecordLog log) {
		this.log = log;
	}

	/** Returns the sequence of the channel's last retained message, or 0. */
	long lastSequence(String channel, LogRecord tip, Deadline deadline) {
		Search search = this.searches.get(channel);
		if (search != null && !search.finished) {
			resume(search, channel, tip, deadline);
		}
		if (search == null || !search.head.equals(tip.header().head())) {
			search = new Search(tip, search);
			this.searches.put(channel, search);
			if (this.searches.size() > MAX_CHANNELS) {
				this.searches.remove(this.searches.keySet().iterator().next());
			}
			resume(search, channel, tip, deadline);
		}
		return (search.found > tip.header().floor().position().sequence()) ? search.found : 0;
	}

	private void resume(Search search, String channel, LogRecord tip, Deadline deadline) {
		Walk walk = Walk.backward(this.log, tip, search.offset, deadline);
		while (search.found == 0) {
			if (search.reached.equals(search.earlierHead)) {
				search.found = search.earlierFound;
				break;
			}
			LogRecord record = walk.next();
			if (record == null) {
				break;
			}
			search.found = lastIn(record, channel);
			search.offset = record.offset() - 1;
			search.reached = record.header().before();
		}
		search.finished = true;
	}

	private static long lastIn(LogRecord record, String channel) {
		if (record.header().isBatch()) {
			StoredBatch batch = record.toBatch(0);
			for (int index = batch.messages().size() - 1; index >= 0; index--) {
				if (batch.messages().get(index).channel().equals(channel)) {
					return batch.firstSequence() + index;
				}
			}
		}
		return 0;
	}

	private static final class Search {

		private final Position head;

		private final @Nullable Position earlierHead;

		private final long earlierFound;

		private long offset;

		private Position reached;

		private long found;

		private boolean finished;

		Search(LogRecord tip, @Nullable Search earlier) {
			this.head = tip.header().head();
			this.reached = this.head;
			this.offset = tip.offset();
			this.earlierHead = (earlier != null) ? earlier.head : null;
			this.earlierFound = (earlier != null) ? earlier.found : 0;
		}

	}

}
