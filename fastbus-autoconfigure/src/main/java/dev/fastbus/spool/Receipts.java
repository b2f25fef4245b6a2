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
 * The receipts of one run, at no cost for those that nobody keeps.
 * <p>
 * A receipt is a ticket and a reference to the block of tickets around it. Outcomes are
 * written into blocks, which only their receipts keep alive. A receipt that someone waits
 * on or attaches a callback to is held here until it is settled.
 */
final class Receipts {

	private static final int BLOCK_BITS = 8;

	private final ReceiptCallbacks callbacks;

	private final NavigableMap<Long, BlockReference> blocks = new TreeMap<>();

	private final ReferenceQueue<Block> collected = new ReferenceQueue<>();

	private final NavigableMap<Long, SettableReceipt> watched = new TreeMap<>();

	// Guarded by the spool's lock.
	private Block current = new Block(-1);

	Receipts(ReceiptCallbacks callbacks) {
		this.callbacks = callbacks;
	}

	/**
	 * Issues the receipt of a unit that the writer can't see yet.
	 */
	Receipt issue(long firstTicket) {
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
		Map<Long, SettableReceipt> due = this.watched.headMap(lastTicket, true);
		due.forEach(range::settle);
		due.clear();
	}

	private synchronized SettableReceipt watch(Block block, long ticket) {
		for (int i = block.settled.size() - 1; i >= 0 && ticket <= block.settled.get(i).lastTicket(); i--) {
			if (ticket >= block.settled.get(i).firstTicket()) {
				SettableReceipt receipt = new SettableReceipt(this.callbacks);
				block.settled.get(i).settle(ticket, receipt);
				return receipt;
			}
		}
		return this.watched.computeIfAbsent(ticket, (key) -> new SettableReceipt(this.callbacks));
	}

	private record Range(long firstTicket, long lastTicket, Settlement settlement) {

		void settle(long ticket, SettableReceipt receipt) {
			receipt.settle(this.settlement.outcomeAfter(ticket - this.firstTicket), this.settlement.cause());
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

	private final class Issued implements Receipt {

		private final Block block;

		private final long ticket;

		Issued(Block block, long ticket) {
			this.block = block;
			this.ticket = ticket;
		}

		@Override
		public Outcome await(Duration timeout) {
			return watch(this.block, this.ticket).await(timeout);
		}

		@Override
		public CompletionStage<Outcome> outcome() {
			return watch(this.block, this.ticket).outcome();
		}

	}

}
