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
 *
 * <h2>Format 1</h2>
 *
 * <pre>
 * slot-0/
 *   lock
 *   bus                                lines of text: id=, address=, and runs= with the journals' names
 *   notice-owed                        exists while receivers are owed a loss notice
 *   0000000001-WRITER_ID/            a journal: one start of one process, never extended by another
 *     progress
 *     0000000000000000001.segment      named after its first ticket
 * damaged/
 * </pre>
 *
 * Numbers are big-endian, checksums are CRC32C, and times are epoch milliseconds.
 * {@code text} and {@code bytes} are an {@code int} length and then the UTF-8 or the
 * bytes.
 * <dl>
 * <dt>Segment</dt>
 * <dd>Header, records, and zeros while it is being written</dd>
 * <dt>Header</dt>
 * <dd>{@code FBSP}, {@code int} version (1), {@code int} messages so far, {@code int}
 * checksum of the writer id, first ticket and that count</dd>
 * <dt>Record</dt>
 * <dd>{@code long} first ticket, {@code int} messages, {@code int} body length,
 * {@code int} body checksum, {@code int} checksum of the writer id and these four;
 * body</dd>
 * <dt>Body</dt>
 * <dd>{@code long} time of acceptance, {@code byte} flags (1 text, 2 key, 4
 * expectations), [{@code text} idempotency key], [{@code int} count, expectations],
 * messages</dd>
 * <dt>Expectation</dt>
 * <dd>{@code text} channel, empty for the whole bus; {@code long} sequence</dd>
 * <dt>Message</dt>
 * <dd>{@code text} channel, {@code byte} flags (1 expiry, 2 headers), [{@code long}
 * expiry], [{@code int} count, pairs of {@code text}], {@code bytes} payload</dd>
 * <dt>{@code progress}</dt>
 * <dd>{@code long} last settled ticket, {@code long} last accepted, {@code long} refused
 * or 0, {@code byte} 1 if refused for an expectation, {@code int} checksum</dd>
 * </dl>
 * The header's count is raised after each record and before its call returns. An
 * incomplete record beyond that count is a torn tail and is ignored; anything unreadable
 * within it is damage.
 */
@NullMarked
package dev.fastbus.spool;

import org.jspecify.annotations.NullMarked;
