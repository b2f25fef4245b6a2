package dev.fastbus.broadcast;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.memory.MemoryStore;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

import static org.assertj.core.api.Assertions.assertThat;

class FailuresOfNamedBusesTests {

	@Test
	void sharedHandlerIsToldWhichBusFailed() {
		List<BroadcastFailure> failures = new CopyOnWriteArrayList<>();

		failOn("audit", failures::add);
		failOn(Bus.DEFAULT_NAME, failures::add);

		assertThat(failures).extracting(BroadcastFailure::bus).containsExactly("audit", Bus.DEFAULT_NAME);
	}

	@Test
	void loggingHandlerNamesABusThatIsNotTheDefault() {
		Logger logger = (Logger) LoggerFactory.getLogger(LoggingErrorHandler.class);
		ListAppender<ILoggingEvent> lines = new ListAppender<>();
		lines.start();
		logger.addAppender(lines);
		try {
			failOn("audit", new LoggingErrorHandler());
			failOn(Bus.DEFAULT_NAME, new LoggingErrorHandler());
		}
		finally {
			logger.detachAppender(lines);
		}

		assertThat(lines.list).extracting(ILoggingEvent::getFormattedMessage)
			.satisfiesExactly(
					(line) -> assertThat(line).startsWith("1 message(s) in retry mode on the bus 'audit' discarded"),
					(line) -> assertThat(line).startsWith("1 message(s) in retry mode discarded"));
	}

	private static void failOn(String name, BroadcastErrorHandler handler) {
		try (Bus bus = BusBuilder.on(new MemoryStore(1 << 20)).name(name).errorHandler(handler).start()) {
			bus.broadcaster()
				.withMode(DeliveryMode.RETRY)
				.broadcast(OutgoingMessage.of("orders", "m").withExpectedSequence(ExpectedSequence.ofBus(17)));
		}
	}

}
