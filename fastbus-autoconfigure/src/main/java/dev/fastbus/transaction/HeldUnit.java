package dev.fastbus.transaction;

import dev.fastbus.broadcast.ModeOutbox;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Staging;
import org.jspecify.annotations.Nullable;

/**
 * A unit that waits for the end of its transaction.
 *
 * @param unit the unit
 * @param outbox the outbox of its mode
 * @param receipt the caller's receipt
 * @param staged its row in the staging table, or {@code null} if it is only in memory
 */
record HeldUnit(Unit unit, ModeOutbox outbox, HeldReceipt receipt, Staging.@Nullable Ref staged) {
}
