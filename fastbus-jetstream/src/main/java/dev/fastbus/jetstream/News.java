package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

import dev.fastbus.support.Ids;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What instances tell each other beside the stream: who wants to write, and what was
 * appended. It only saves time. Whatever is lost or late, a read or a condition notices.
 */
final class News {

	private static final Logger logger = LoggerFactory.getLogger(News.class);

	private static final int WANT = 0;

	private static final int DONE = 1;

	// A small record travels whole, so that readers need not fetch it.
	private static final int MAX_WHOLE = 8192;

	private final long self = Ids.fresh().getLeastSignificantBits();

	private final Map<String, WriteQueue> queues = new ConcurrentHashMap<>();

	private final Consumer<byte[]> publisher;

	News(Consumer<byte[]> publisher) {
		this.publisher = publisher;
	}

	long self() {
		return this.self;
	}

	/** Returns the queue for the log, whose topic is empty, or for a key. */
	WriteQueue queue(String topic) {
		return this.queues.computeIfAbsent(topic, (key) -> new WriteQueue(this, key));
	}

	void tellWant(String topic, long ticket, Duration patience) {
		this.publisher.accept(start(WANT, topic).number(ticket).duration(patience).toBytes());
	}

	void tellDone(String topic, @Nullable LogRecord last) {
		Encoder out = start(DONE, topic);
		out.optional(last, (record) -> out.number(record.offset())
			.bytes((record.bytes().length <= MAX_WHOLE) ? record.bytes() : record.header().toBytes()));
		this.publisher.accept(out.toBytes());
	}

	private Encoder start(int kind, String topic) {
		return Encoder.versioned().length(kind).number(this.self).text(topic);
	}

	void hear(byte[] bytes, Consumer<LogRecord> records) {
		try {
			Decoder in = Decoder.versioned(bytes);
			int kind = in.length();
			long sender = in.number();
			WriteQueue queue = this.queues.get(in.text());
			if (queue == null) {
				return;
			}
			if (kind == WANT) {
				queue.wants(sender, in.number(), in.duration());
			}
			else if (kind == DONE) {
				if (in.flag()) {
					long offset = in.number();
					byte[] record = in.bytes();
					records.accept(new LogRecord(offset, Objects.requireNonNull(Header.read(record)), record));
				}
				queue.done(sender);
			}
		}
		catch (RuntimeException ex) {
			logger.debug("Ignoring news that cannot be read: {}", ex.toString());
		}
	}

}
