package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.WeakHashMap;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.ModeOutbox;
import dev.fastbus.broadcast.Occupancy;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

import org.springframework.jdbc.datasource.ConnectionHolder;

/**
 * What one transaction has broadcast, and what its participant holds back.
 */
final class HeldBroadcasts implements OpenTransaction {

	// The two receipts, the name in the staging table, and the entry in the list.
	private static final int OVERHEAD = 152;

	private final Parts parts;

	private final @Nullable ConnectionHolder holder;

	private final boolean watched;

	private final boolean readOnly;

	private final long beganAt = System.nanoTime();

	private final List<HeldUnit> held = new ArrayList<>(0);

	private final Occupancy occupancy;

	// Weak, because nothing tells a synchronization that a savepoint was released.
	private @Nullable Map<Object, Integer> heldBeforeSavepoint;

	private @Nullable TransactionConnection connection;

	private @Nullable Participant participant;

	private @Nullable InternalStaging stagedBy;

	private boolean interrupted;

	private boolean committing;

	private boolean aborted;

	private boolean ended;

	/**
	 * Creates an instance that holds nothing yet.
	 * @param holder the transaction's connection, if it has one
	 * @param watched whether this is its very beginning
	 */
	HeldBroadcasts(Parts parts, @Nullable ConnectionHolder holder, boolean watched, boolean readOnly) {
		this.parts = parts;
		this.holder = holder;
		this.watched = watched;
		this.readOnly = readOnly;
		this.occupancy = new Occupancy(parts.context().settings().queue(), OVERHEAD);
	}

	boolean isWatched() {
		return this.watched;
	}

	boolean hasEnded() {
		return this.ended;
	}

	Receipt hold(Unit unit, ModeOutbox outbox, boolean stage) {
		BroadcastSettings settings = this.parts.context().settings();
		Limits limits = settings.queue();
		Rejections.requireFit(unit, settings.unit());
		if (!this.occupancy.hasRoomFor(unit)) {
			throw new BroadcastRejectedException(BroadcastRejectedException.Reason.TOO_LARGE, String.format(Locale.ROOT,
					"The transaction already holds %,d messages (%,d bytes, in %,d of memory), and may hold %,d "
							+ "messages and %,d bytes (fastbus.queue.max-messages and .max-size). Nothing was accepted. "
							+ "Commit more often.",
					this.occupancy.messages(), this.occupancy.bytes(), this.occupancy.weight(), limits.messages(),
					limits.bytes()), null);
		}
		TransactionConnection connection = connection();
		HeldReceipt receipt = new HeldReceipt(this.parts.context().callbacks());
		this.held.add(new HeldUnit(unit, outbox, receipt,
				stage ? connection.stage(unit, this.parts.context().origin().current()) : null));
		this.occupancy.add(unit);
		return receipt;
	}

	private TransactionConnection connection() {
		if (this.connection == null) {
			CallerConnection caller = (this.holder != null)
					? this.parts.inspector().inspect(this.holder.getConnection()) : null;
			this.connection = new TransactionConnection(caller, this.readOnly, this.parts.staging(),
					this.parts.context().settings());
		}
		return this.connection;
	}

	boolean isHolding() {
		return !this.held.isEmpty() || (this.participant != null && this.participant.hasSomethingToSend());
	}

	@Override
	public OptionalLong beganAt() {
		return this.watched ? OptionalLong.of(this.beganAt) : OptionalLong.empty();
	}

	@Override
	public boolean wasInterrupted() {
		return this.interrupted;
	}

	void interrupted() {
		this.interrupted = true;
	}

	@Override
	public @Nullable Participant participant() {
		return this.participant;
	}

	@Override
	public void enlist(Participant participant) {
		// Only the connection shows a commit that quietly rolls back.
		connection();
		this.participant = participant;
	}

	void partlyRolledBack() {
		if (this.participant != null) {
			this.participant.partlyRolledBack();
		}
	}

	void savepoint(Object savepoint) {
		if (!this.held.isEmpty()) {
			if (this.heldBeforeSavepoint == null) {
				this.heldBeforeSavepoint = new WeakHashMap<>();
			}
			this.heldBeforeSavepoint.put(savepoint, this.held.size());
		}
	}

	void rollBackTo(Object savepoint) {
		partlyRolledBack();
		// A savepoint that isn't known is older than everything held.
		int kept = (this.heldBeforeSavepoint != null) ? this.heldBeforeSavepoint.getOrDefault(savepoint, 0) : 0;
		this.parts.dispatcher().rolledBack(takeFrom(Math.min(kept, this.held.size())));
	}

	/** Takes a last look at the connection. */
	void aboutToCommit() {
		if (this.participant != null) {
			this.participant.aboutToCommit(this::stageInternal);
		}
		if (this.connection != null) {
			if (!this.held.isEmpty()) {
				this.connection.prepareToCommit();
			}
			this.aborted = this.connection.isAborted();
		}
		this.committing = true;
	}

	private boolean stageInternal(LogMessage message) {
		// One that was not watched may be over already, and would never commit the row.
		InternalStaging internal = (this.watched || !TransactionStack.isInCompletionCallback()) ? this.parts.internal()
				: null;
		boolean staged = internal != null && connection().stageInternal(internal, message);
		this.stagedBy = staged ? internal : this.stagedBy;
		return staged;
	}

	void aboutToEnd() {
		this.aborted = this.connection != null && this.connection.isAborted();
	}

	/**
	 * Passes on what is held.
	 * @param reported what the manager says of the end
	 */
	void end(TransactionResult reported) {
		this.ended = true;
		try {
			endParticipant(reported == TransactionResult.COMMITTED && !this.aborted);
		}
		finally {
			passOn(reported);
		}
	}

	private void endParticipant(boolean committed) {
		Participant participant = this.participant;
		this.participant = null;
		if (participant != null) {
			participant.ended(committed);
			if (this.stagedBy != null) {
				this.stagedBy.ended();
			}
		}
	}

	private void passOn(TransactionResult reported) {
		if (this.connection == null || this.held.isEmpty()) {
			return;
		}
		TransactionResult result = TransactionResult.UNKNOWN;
		try {
			result = result(this.connection, reported);
		}
		finally {
			this.parts.dispatcher().ended(takeFrom(0), result);
		}
	}

	private TransactionResult result(TransactionConnection connection, TransactionResult reported) {
		if (this.aborted) {
			return TransactionResult.ROLLED_BACK;
		}
		if (reported == TransactionResult.COMMITTED) {
			return connection.afterCommit();
		}
		// One that joined during the before-commit callbacks has not had its own.
		boolean mayHaveTried = this.committing || (!this.watched && reported == TransactionResult.UNKNOWN);
		return mayHaveTried ? connection.afterFailedCommit(reported) : TransactionResult.ROLLED_BACK;
	}

	private List<HeldUnit> takeFrom(int index) {
		List<HeldUnit> tail = this.held.subList(index, this.held.size());
		List<HeldUnit> taken = List.copyOf(tail);
		tail.clear();
		taken.forEach((one) -> this.occupancy.remove(one.unit()));
		return taken;
	}

	/**
	 * What all the transactions of one broadcaster share.
	 *
	 * @param context the settings and the receipts' threads
	 * @param inspector looks inside their connections
	 * @param staging the staging table, if the store has one
	 * @param internal stages internal messages, likewise
	 * @param dispatcher takes their units at the end
	 */
	record Parts(SendContext context, CallerConnection.Inspector inspector, @Nullable JdbcStaging staging,
			@Nullable InternalStaging internal, HeldUnitDispatcher dispatcher) {
	}

}
