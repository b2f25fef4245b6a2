package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.BulkOptions;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FlushResult;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Broadcaster}: encodes each call on the caller's thread and hands it to the
 * current transaction or to its mode's outbox, whose writer stores it in batches.
 */
public final class BatchedBroadcaster implements Broadcaster {

	private final Outboxes outboxes;

	private final Limits unitLimits;

	private final MessageEncoder encoder;

	private final ModeRules modes;

	private final Transactions transactions;

	private final BroadcastObserver observer;

	private final Function<BulkOptions, Bulk> bulks;

	private final @Nullable DeliveryMode chosenMode;

	public BatchedBroadcaster(Outboxes outboxes, MessageEncoder encoder, ModeRules modes, Transactions transactions,
			BroadcastObserver observer, Function<BulkOptions, Bulk> bulks) {
		this(outboxes, encoder, modes, transactions, observer, bulks, null);
	}

	private BatchedBroadcaster(Outboxes outboxes, MessageEncoder encoder, ModeRules modes, Transactions transactions,
			BroadcastObserver observer, Function<BulkOptions, Bulk> bulks, @Nullable DeliveryMode chosenMode) {
		this.outboxes = outboxes;
		this.unitLimits = outboxes.unitLimits();
		this.encoder = encoder;
		this.modes = modes;
		this.transactions = transactions;
		this.observer = observer;
		this.bulks = bulks;
		this.chosenMode = chosenMode;
	}

	@Override
	public Receipt broadcast(String channel, Object payload) {
		Unit unit;
		try {
			unit = this.encoder.encode(channel, payload);
		}
		catch (IllegalArgumentException ex) {
			this.observer.rejected(this.modes.defaultMode(), null, 1);
			throw ex;
		}
		catch (BroadcastRejectedException ex) {
			this.observer.rejected(this.modes.modeOf(channel), ex.reason(), 1);
			throw ex;
		}
		return send(unit, this.modes.modeOf(unit));
	}

	@Override
	public Receipt broadcast(OutgoingMessage message) {
		return broadcastAll(Collections.singletonList(message));
	}

	@Override
	public Receipt broadcastAll(List<OutgoingMessage> messages) {
		Unit unit;
		DeliveryMode mode;
		try {
			unit = this.encoder.encode(messages, this.unitLimits);
			mode = this.modes.modeOf(unit);
		}
		catch (IllegalArgumentException ex) {
			this.observer.rejected(this.modes.defaultMode(), null, (messages != null) ? messages.size() : 0);
			throw ex;
		}
		catch (BroadcastRejectedException ex) {
			this.observer.rejected(this.modes.modeOf(messages.get(0).channel()), ex.reason(), messages.size());
			throw ex;
		}
		return send(unit, mode);
	}

	private Receipt send(Unit unit, DeliveryMode mode) {
		try {
			ModeOutbox outbox = this.outboxes.outbox(mode);
			Receipt held = this.transactions.hold(unit, outbox);
			return (held != null) ? held : outbox.accept(unit);
		}
		catch (BroadcastRejectedException ex) {
			this.observer.rejected(mode, ex.reason(), unit.count());
			throw ex;
		}
	}

	@Override
	public Bulk openBulk(BulkOptions options) {
		if (options == null) {
			throw new IllegalArgumentException("The bulk options must not be null");
		}
		if (this.chosenMode != null && this.chosenMode != DeliveryMode.RETRY) {
			throw new IllegalArgumentException("A bulk works as retry mode does, so it cannot keep the promise of "
					+ this.chosenMode.label() + ". Open it without withMode.");
		}
		return this.bulks.apply(options);
	}

	@Override
	public Broadcaster withMode(DeliveryMode mode) {
		if (mode == null) {
			throw new IllegalArgumentException("The mode must not be null");
		}
		return new BatchedBroadcaster(this.outboxes, this.encoder, ModeRules.always(mode), this.transactions,
				this.observer, this.bulks, mode);
	}

	@Override
	public FlushResult flush(Duration timeout) {
		if (timeout == null) {
			throw new IllegalArgumentException("The timeout must not be null");
		}
		return this.outboxes.flush(Deadline.after(timeout));
	}

}
