package dev.fastbus.store;

import java.util.Map;

import dev.fastbus.Position;

/**
 * The log's answer to an {@link Append}.
 */
public sealed interface AppendResult {

	/**
	 * The writer's last stored batch: this one, whether stored now or by an earlier
	 * attempt, or else the one whose tickets made the log refuse it.
	 *
	 * @param firstTicket the batch's lowest ticket
	 * @param lastTicket its highest
	 * @param first the position of its first entry
	 */
	record Stored(long firstTicket, long lastTicket, Position first) implements AppendResult {
	}

	/**
	 * Nothing was stored, because a fence has started a later generation.
	 *
	 * @param generation the current one
	 */
	record Fenced(long generation) implements AppendResult {
	}

	/**
	 * Nothing was stored, because some idempotency keys are taken.
	 *
	 * @param originals every taken key, with the position of the message that took it
	 */
	record Repeated(Map<String, Position> originals) implements AppendResult {
	}

	/**
	 * Nothing was stored, because an expectation failed.
	 *
	 * @param expectation the first one that did
	 * @param actual the last sequence that the log had instead
	 */
	record Unexpected(Expectation expectation, long actual) implements AppendResult {
	}

}
