package dev.fastbus.campaign.check;

import java.util.List;
import java.util.Objects;
import java.util.Set;

import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Sender;
import org.jspecify.annotations.Nullable;

/**
 * Every batch that any primary stored. The <em>surviving</em> log is the last primary's.
 * Each failover may have left a tail that branches off it.
 *
 * @param surviving the surviving batches, in order
 * @param tails what the old primaries had and their standbys hadn't
 */
public record AuditedLog(List<Batch> surviving, List<Tail> tails) {

	long head() {
		return this.surviving.isEmpty() ? 0 : this.surviving.get(this.surviving.size() - 1).last();
	}

	/**
	 * Finds the history in which a position exists.
	 */
	@Nullable Branch branchOf(long sequence, long batch) {
		Branch main = main();
		if (main.has(sequence, batch)) {
			return main;
		}
		return this.tails.stream()
			.map((tail) -> new Branch(this.surviving, tail))
			.filter((branch) -> branch.has(sequence, batch))
			.findFirst()
			.orElse(null);
	}

	Branch main() {
		return new Branch(this.surviving, null);
	}

	/**
	 * One row of the log.
	 *
	 * @param first its first sequence
	 * @param id its identity
	 * @param messages the ids of its messages, or none for a loss notice
	 * @param notice the channels of a loss notice, of which none stands for any
	 */
	@SuppressWarnings("ArrayRecordComponent")
	public record Batch(long first, long id, long[] messages, Set<String> notice) {

		public long last() {
			return this.first + Math.max(1, this.messages.length) - 1;
		}

		boolean isNotice() {
			return this.messages.length == 0;
		}

		boolean warnsOf(Sender sender) {
			return isNotice() && (this.notice.isEmpty() || this.notice.contains(sender.channel()));
		}

		/**
		 * Tells whether receivers may skip an entry for its time to live, or because it
		 * is fastbus's own.
		 */
		public boolean mayExpire(long sequence) {
			return !isNotice() && (messageAt(sequence) == Ids.INTERNAL
					|| Contents.option(messageAt(sequence)) == Contents.Option.BRIEF);
		}

		boolean holds(long sequence, long id) {
			return !isNotice() && messageAt(sequence) == id;
		}

		long messageAt(long sequence) {
			return this.messages[(int) (sequence - this.first)];
		}

	}

	/**
	 * What a standby never got.
	 *
	 * @param lagging whether the standby was asynchronous; if not, nobody may have been
	 * told of these batches
	 * @param batches at least one batch
	 */
	public record Tail(boolean lagging, List<Batch> batches) {

		long first() {
			return this.batches.get(0).first();
		}

		long last() {
			return this.batches.get(this.batches.size() - 1).last();
		}

	}

	/**
	 * The log as one primary had it.
	 */
	record Branch(List<Batch> surviving, @Nullable Tail tail) {

		boolean has(long sequence, long batch) {
			Batch found = at(sequence);
			return found != null && found.id() == batch;
		}

		boolean mayBeKnown() {
			return this.tail == null || this.tail.lagging();
		}

		Batch get(long sequence) {
			return Objects.requireNonNull(at(sequence), () -> "The audit has no entry " + sequence);
		}

		@Nullable Batch at(long sequence) {
			List<Batch> batches = (this.tail != null && sequence >= this.tail.first()) ? this.tail.batches()
					: this.surviving;
			int low = 0;
			int high = batches.size() - 1;
			while (low <= high) {
				int middle = (low + high) >>> 1;
				Batch batch = batches.get(middle);
				if (sequence < batch.first()) {
					high = middle - 1;
				}
				else if (sequence > batch.last()) {
					low = middle + 1;
				}
				else {
					return batch;
				}
			}
			return null;
		}

	}

}
