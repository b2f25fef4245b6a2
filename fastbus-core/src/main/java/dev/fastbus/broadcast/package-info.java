/**
 * Sending: the broadcaster, its queues and the writer loop. Not public API.
 * <p>
 * A call becomes a {@link dev.fastbus.broadcast.Unit}, which its mode's
 * {@link dev.fastbus.broadcast.Outbox} puts in a {@link dev.fastbus.broadcast.Backlog}.
 * One {@link dev.fastbus.broadcast.Writer} per backlog sends units to the log in batches
 * and settles them in order.
 */
@NullMarked
package dev.fastbus.broadcast;

import org.jspecify.annotations.NullMarked;
