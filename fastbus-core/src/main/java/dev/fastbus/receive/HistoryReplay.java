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
import dev.fastbus.support.PayloadCodec;
import org.jspecify.annotations.Nullable;

/**
 * A scan that feeds a handler.
 */
final class HistoryReplay implements Replay {

	private final HistoryCall call;

	private final Supplier<HistoryScan> begin;

	private final PayloadCodec codec;

	private final AtomicBoolean used = new AtomicBoolean();

	private volatile @Nullable HistoryScan scan;

	HistoryReplay(HistoryCall call, Supplier<HistoryScan> begin, PayloadCodec codec) {
		this.call = call;
		this.begin = begin;
		this.codec = codec;
	}

	@Override
	public Position run(BroadcastHandler handler) {
		Arguments.require(handler, "handler");
		if (this.used.getAndSet(true)) {
			throw new FastbusException("A replay runs once. To resume, start another after its position().");
		}
		HistoryScan scan = this.begin.get();
		this.scan = scan;
		scan.run(new Feed(handler, this.codec));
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

	private record Feed(BroadcastHandler handler, PayloadCodec codec) implements HistoryScan.Visitor {

		@Override
		public boolean message(LogMessage message, Position position, Instant timestamp) {
			this.handler.onMessage(new StoredMessage(message, position, timestamp, this.codec));
			return true;
		}

		@Override
		public boolean gap(Gap gap) {
			this.handler.onGap(gap);
			return true;
		}

	}

}
