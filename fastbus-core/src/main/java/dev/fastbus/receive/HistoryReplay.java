package dev.fastbus.receive;

import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.Replay;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * A scan that feeds a handler.
 */
final class HistoryReplay implements Replay {

	private final HistoryCall call;

	private final Supplier<HistoryScan> begin;

	private final MessageFactory factory;

	private final AtomicBoolean used = new AtomicBoolean();

	private volatile @Nullable HistoryScan scan;

	HistoryReplay(HistoryCall call, Supplier<HistoryScan> begin, MessageFactory factory) {
		this.call = call;
		this.begin = begin;
		this.factory = factory;
	}

	@Override
	public Position run(BroadcastHandler handler) {
		Arguments.require(handler, "handler");
		if (this.used.getAndSet(true)) {
			throw new FastbusException("A replay runs once. To resume, start another after its position().");
		}
		HistoryScan scan = this.begin.get();
		this.scan = scan;
		scan.run(new Feed(handler, this.factory));
		return scan.position();
	}

	@Override
	public void cancel() {
		this.call.cancel();
	}

	@Override
	public Optional<Position> position() {
		return Optional.ofNullable(this.scan).filter(HistoryScan::hasStarted).map(HistoryScan::position);
	}

	private record Feed(BroadcastHandler handler, MessageFactory factory) implements HistoryScan.Visitor {

		@Override
		public boolean message(LogMessage message, Position position, Instant timestamp) {
			this.handler.onMessage(this.factory.of(message, position, timestamp));
			return true;
		}

		@Override
		public boolean gap(Gap gap) {
			this.handler.onGap(gap);
			return true;
		}

	}

}
