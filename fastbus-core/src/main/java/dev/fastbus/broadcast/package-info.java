/**
 * Sending: the broadcaster, its queues and the writer loop. Not public API.
 * <p>
 * A call becomes a {@link dev.fastbus.broadcast.Unit}, which its mode's
 * {@link dev.fastbus.broadcast.ModeOutbox} puts in a
 * {@link dev.fastbus.broadcast.BatchSource}. One {@link dev.fastbus.broadcast.Writer} per
 * source sends units to the log in batches and settles them in order.
 */
@NullMarked
package dev.fastbus.broadcast;

import org.jspecify.annotations.NullMarked;
