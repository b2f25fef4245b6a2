package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.Publication;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.SettableReceipt;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.Staging;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Passes on what a transaction held, once its end is known. Nothing here throws: the
 * caller's data is committed, and an exception would say otherwise.
 */
final class HeldUnitDispatcher {

	private static final Logger logger = LoggerFactory.getLogger(HeldUnitDispatcher.class);

	private final SendContext context;

	private final @Nullable StagingOutbox stagingOutbox;

	HeldUnitDispatcher(SendContext context, @Nullable StagingOutbox stagingOutbox) {
		this.context = context;
		this.stagingOutbox = stagingOutbox;
	}

	void ended(List<HeldUnit> units, TransactionResult result) {
		switch (result) {
			case COMMITTED -> committed(units);
			case ROLLED_BACK -> rolledBack(units);
			case UNKNOWN -> units.forEach((held) -> inDoubt(held, unconfirmed(held)));
		}
	}

	// They were never accepted, so only their receipts hear of it.
	void rolledBack(List<HeldUnit> units) {
		for (HeldUnit held : units) {
			held.receipt().release().settle(new Outcome.Discarded(DiscardReason.ROLLED_BACK), null);
		}
	}

	private void committed(List<HeldUnit> units) {
		Map<Staging.Ref, Unit> staged = new LinkedHashMap<>();
		List<HeldUnit> queued = new ArrayList<>();
		for (HeldUnit held : units) {
			if (held.staged() != null) {
				held.unit().setReceipt(held.receipt().release());
				staged.put(held.staged(), held.unit());
			}
			else {
				queued.add(held);
			}
		}
		if (this.stagingOutbox != null && !staged.isEmpty()) {
			try {
				this.stagingOutbox.committed(staged);
			}
			catch (RuntimeException | Error ex) {
				logger.error("The sync messages of a committed transaction will be stored, but may get no outcome", ex);
			}
		}
		// Or each further unit would wait fastbus.queue.max-wait for the same answer.
		Map<DeliveryMode, BroadcastRejectedException> full = new EnumMap<>(DeliveryMode.class);
		for (HeldUnit held : queued) {
			BroadcastRejectedException rejection = full.get(held.outbox().mode());
			if (rejection == null) {
				rejection = offer(held);
			}
			if (rejection != null) {
				discard(held, rejection);
				if (rejection.reason() == BroadcastRejectedException.Reason.QUEUE_FULL) {
					full.put(held.outbox().mode(), rejection);
				}
			}
		}
	}

	private @Nullable BroadcastRejectedException offer(HeldUnit held) {
		SettableReceipt receipt = held.receipt().release();
		try {
			if (this.stagingOutbox != null && held.outbox().mode() == DeliveryMode.SYNC) {
				this.stagingOutbox.awaitThreadsUnits();
			}
			held.receipt().follow(held.outbox().accept(held.unit()));
			return null;
		}
		catch (BroadcastFailedException ex) {
			// The outbox has reported it.
			receipt.settle(ex.outcome(), ex.getCause());
			return null;
		}
		catch (BroadcastRejectedException ex) {
			return ex;
		}
		catch (RuntimeException ex) {
			// As when the spool's fsync fails: the outbox has the unit and will count its
			// outcome, but gave no receipt.
			logger.error("A message of a committed transaction was accepted with an error", ex);
			receipt.settle(new Outcome.InDoubt(), ex);
			return null;
		}
		catch (Error ex) {
			inDoubt(held, ex);
			return null;
		}
	}

	private static void discard(HeldUnit held, BroadcastRejectedException rejection) {
		DiscardReason reason = switch (rejection.reason()) {
			case QUEUE_FULL, TOO_LARGE -> DiscardReason.QUEUE_FULL;
			case INTERRUPTED -> DiscardReason.INTERRUPTED;
			case STOPPED -> DiscardReason.SHUTDOWN;
			case SPOOL_UNAVAILABLE, TRANSACTION -> DiscardReason.WRITE_FAILED;
		};
		held.unit().setReceipt(held.receipt().release());
		held.outbox().acceptAndDiscard(held.unit(), reason, rejection);
	}

	private static FastbusException unconfirmed(HeldUnit held) {
		return new FastbusException("The transaction's commit was not confirmed: its answer was lost, or a synchronous "
				+ "standby may lack it. " + ((held.staged() != null) ? "If it holds, the message will be stored."
						: "The message was not sent; send it again if the transaction's changes are there."));
	}

	private void inDoubt(HeldUnit held, Throwable cause) {
		Unit unit = held.unit();
		DeliveryMode mode = held.outbox().mode();
		this.context.observer().accepted(mode, unit.count());
		this.context.outcomes()
			.publish(new Publication(mode, List.of(unit), new Settlement(new Outcome.InDoubt(), cause))
				.noticeBy((lost) -> announceLoss(held))
				.releaseBy((units, settlement) -> held.receipt().release().settle(settlement.outcome(), cause)));
	}

	// A staged unit is stored if its transaction committed, so receivers miss nothing.
	private void announceLoss(HeldUnit held) {
		if (held.staged() == null && !held.outbox().announceLoss(held.unit()) && this.stagingOutbox != null) {
			this.stagingOutbox.giveNotice(held.unit());
		}
	}

}
