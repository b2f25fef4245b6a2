/**
 * Sending: the broadcaster, its queues and the writer. Not public API.
 * <p>
 * A call becomes a {@link dev.fastbus.broadcast.Unit}, which waits in its mode's
 * {@link dev.fastbus.broadcast.ModeOutbox}. A {@link dev.fastbus.broadcast.Writer} takes
 * units from a {@link dev.fastbus.broadcast.BatchSource} in that outbox and sends them to
 * the log in batches. {@link dev.fastbus.broadcast.Outcomes} makes known what became of
 * them.
 */
@NullMarked
package dev.fastbus.broadcast;

import org.jspecify.annotations.NullMarked;
