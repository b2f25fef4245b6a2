package dev.fastbus.store;

/**
 * One append-only sequence of entries, stored a batch at a time. Sequence numbers are
 * dense, start at 1 and become visible in order.
 * <p>
 * Every call is safe for concurrent use and fails with a {@link LogException}. It ends
 * within its timeout, and promptly when its thread is interrupted, leaving the interrupt
 * flag set.
 */
public interface MessageLog extends LogAppender, LogReader {

}
