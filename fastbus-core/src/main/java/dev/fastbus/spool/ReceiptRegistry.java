package dev.fastbus.spool;

import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletionStage;

import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SettableReceipt;
import dev.fastbus.broadcast.Settlement;

/**
 * The receipts of one journal, at no cost for those that nobody keeps.
 * <p>
 * A receipt is a ticket and a reference to the block of tickets around it. Outcomes are
 * written into blocks, which only their receipts keep alive. A receipt that someone waits
 * on or attaches a callback to is held here until it is settled.
 */
final class ReceiptRegistry {

	private static final int BLOCK_BITS = 8;

	private final ReceiptCallbacks callbacks;

	private final NavigableMap<Long, BlockReference> blocks = new TreeMap<>();

	private final ReferenceQueue<Block> collected = new ReferenceQueue<>();

	private final NavigableMap<Long, Watch> watched = new TreeMap<>();

	// Guarded by the spool's lock.
	private Block current = new Block(-1);

	ReceiptRegistry(ReceiptCallbacks callbacks) {
		this.callbacks = callbacks;
	}

	/**
	 * Issues the receipt of a unit that the writer can't see yet.
	 */
	Issued issue(long firstTicket) {
		if (this.current.number != firstTicket >> BLOCK_BITS) {
			this.current = newBlock(firstTicket >> BLOCK_BITS);
		}
		return new Issued(this.current, firstTicket);
	}

	private synchronized Block newBlock(long number) {
		while (this.collected.poll() instanceof BlockReference gone) {
			this.blocks.remove(gone.number);
		}
		Block block = new Block(number);
		this.blocks.put(number, new BlockReference(block, this.collected));
		return block;
	}

	/**
	 * Settles the receipts of the oldest unsettled tickets.
	 */
	synchronized void settle(long firstTicket, long lastTicket, Settlement settlement) {
		Range range = new Range(firstTicket, lastTicket, settlement);
		for (BlockReference reference : this.blocks.headMap(lastTicket >> BLOCK_BITS, true).values()) {
			Block block = reference.get();
			if (block != null) {
				block.settled.add(range);
			}
		}
		this.blocks.headMap((lastTicket + 1) >> BLOCK_BITS, false).clear();
		Map<Long, Watch> due = this.watched.headMap(lastTicket, true);
		due.forEach((ticket, watch) -> range.settle(ticket, watch.receipt));
		due.clear();
	}

	private synchronized Watch watch(Block block, long ticket) {
		for (int i = block.settled.size() - 1; i >= 0 && ticket <= block.settled.get(i).lastTicket(); i--) {
			if (ticket >= block.settled.get(i).firstTicket()) {
				Watch settled = new Watch(this.callbacks);
				block.settled.get(i).settle(ticket, settled.receipt);
				return settled;
			}
		}
		Watch watch = this.watched.computeIfAbsent(ticket, (key) -> new Watch(this.callbacks));
		watch.watchers++;
		return watch;
	}

	private synchronized void unwatch(long ticket, Watch watch) {
		if (--watch.watchers == 0) {
			this.watched.remove(ticket, watch);
		}
	}

	synchronized int watchedCount() {
		return this.watched.size();
	}

	private record Range(long firstTicket, long lastTicket, Settlement settlement) {

		void settle(long ticket, SettableReceipt receipt) {
			receipt.settle(this.settlement.outcomeAfter(ticket - this.firstTicket), this.settlement.cause());
		}

	}

	private static final class Watch {

		final SettableReceipt receipt;

		long watchers;

		Watch(ReceiptCallbacks callbacks) {
			this.receipt = new SettableReceipt(callbacks);
		}

	}

	private static final class Block {

		final long number;

		final List<Range> settled = new ArrayList<>(1);

		Block(long number) {
			this.number = number;
		}

	}

	private static final class BlockReference extends WeakReference<Block> {

		final long number;

		BlockReference(Block block, ReferenceQueue<Block> queue) {
			super(block, queue);
			this.number = block.number;
		}

	}

	final class Issued implements Receipt {

		private final Block block;

		private final long ticket;

		private Issued(Block block, long ticket) {
			this.block = block;
			this.ticket = ticket;
		}

		long ticket() {
			return this.ticket;
		}

		@Override
		public Outcome await(Duration timeout) {
			Watch watch = watch(this.block, this.ticket);
			try {
				return watch.receipt.await(timeout);
			}
			finally {
				unwatch(this.ticket, watch);
			}
		}

		@Override
		public CompletionStage<Outcome> outcome() {
			return watch(this.block, this.ticket).receipt.outcome();
		}

	}

}
