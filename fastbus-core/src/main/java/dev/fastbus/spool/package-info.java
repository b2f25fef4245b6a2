/**
 * The disk spool of {@code store-and-forward}. Not public API.
 * <p>
 * A process locks one <em>slot</em> of the spool directory. Each start begins a
 * <em>journal</em> in it, with a new writer id. A journal is a series of
 * <em>segments</em>, which hold one <em>record</em> for each unit. A journal numbers its
 * messages from 1 without holes, and a unit's ticket is the number of its last message,
 * so every count, also that of a loss, is a difference of two tickets.
 * <p>
 * The log's ticket check is what makes a replay safe. The spool's own note of its
 * progress only saves work, and remembers what the log can't: discarded messages.
 */
@NullMarked
package dev.fastbus.spool;

import org.jspecify.annotations.NullMarked;
