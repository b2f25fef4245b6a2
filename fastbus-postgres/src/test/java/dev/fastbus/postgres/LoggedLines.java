package dev.fastbus.postgres;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import org.slf4j.LoggerFactory;

/**
 * Collects what fastbus logs until it is closed.
 */
final class LoggedLines extends AppenderBase<ILoggingEvent> implements AutoCloseable {

	private final Logger logger = (Logger) LoggerFactory.getLogger("dev.fastbus");

	private final List<String> lines = new CopyOnWriteArrayList<>();

	LoggedLines() {
		start();
		this.logger.addAppender(this);
	}

	String all() {
		return String.join("\n", this.lines);
	}

	@Override
	protected void append(ILoggingEvent event) {
		this.lines.add(event.getFormattedMessage());
	}

	@Override
	public void close() {
		this.logger.detachAppender(this);
	}

}
