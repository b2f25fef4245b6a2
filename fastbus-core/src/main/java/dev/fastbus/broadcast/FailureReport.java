package dev.fastbus.broadcast;

import java.util.List;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;

/**
 * A failure on its way to the handlers.
 *
 * @param bus the bus's name
 * @param mode the mode
 * @param failed the failed units, or none if only their count is known
 * @param count how many messages failed
 * @param outcome what became of them
 * @param cause why
 * @param attempts how often they were tried
 */
record FailureReport(String bus, DeliveryMode mode, List<Unit> failed, long count, Outcome outcome, Throwable cause,
		int attempts) implements BroadcastFailure {

	@Override
	public List<OutgoingMessage> messages() {
		return this.failed.stream().flatMap((unit) -> unit.toOutgoing().stream()).toList();
	}

	@Override
	public List<List<OutgoingMessage>> units() {
		return this.failed.stream().map((unit) -> List.copyOf(unit.toOutgoing())).toList();
	}

	@Override
	public String toString() {
		return this.count + " message(s) in " + this.mode.label() + " mode "
				+ (Bus.DEFAULT_NAME.equals(this.bus) ? "" : "on the bus '" + this.bus + "' ") + this.outcome + " after "
				+ this.attempts + " attempt(s): " + this.cause.getMessage();
	}

	long size() {
		return Unit.size(this.failed);
	}

	long weight() {
		return this.failed.stream().mapToLong(Unit::weight).sum();
	}

	/**
	 * Drops what differs between reports of one kind, so that they can be merged.
	 */
	FailureReport countOnly() {
		Outcome kind = (this.outcome instanceof Outcome.Discarded discarded) ? new Outcome.Discarded(discarded.reason())
				: this.outcome;
		return new FailureReport(this.bus, this.mode, List.of(), this.count, kind, this.cause, this.attempts);
	}

	FailureReport merge(FailureReport later) {
		return new FailureReport(this.bus, this.mode, List.of(), this.count + later.count, this.outcome, later.cause,
				Math.max(this.attempts, later.attempts));
	}

}
