package dev.fastbus.receive;

import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.json.JacksonPayloadCodec;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Read;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * In a full heap, reporting an error throws another. A real one strikes where it will;
 * these choose the place.
 */
class UnreportableErrorTests {

	private final MemoryLog log = new MemoryLog(1 << 20, (batch) -> {
	});

	private final AtomicInteger attempts = new AtomicInteger();

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void readingGoesOn(boolean live) {
		LogReader failing = (LogReader) Proxy.newProxyInstance(getClass().getClassLoader(),
				new Class<?>[] { LogReader.class }, (proxy, method, arguments) -> {
					if (method.getName().equals("read") && ((Read) arguments[0]).live() == live) {
						failOnce();
					}
					return method.invoke(this.log, arguments);
				});
		store(this.log, message("a", "past"));
		try (Subscriptions subscriptions = new Subscriptions(failing,
				new MessageFactory(new JacksonPayloadCodec(JsonMapper::shared), new Origin()),
				new ReceiveSettings(Duration.ofMillis(20), TestInstance.TIMEOUT, TestInstance.TIMEOUT, 1, 1 << 20),
				ReceiveObserver.NONE, null)) {
			Inbox inbox = new Inbox();
			subscriptions.subscribe("a", StartPosition.earliest(), inbox);
			inbox.expect("past");
			store(this.log, message("a", "new"));
			inbox.expect("past", "new");
		}
	}

	@Test
	void workerKeepsItsTask() {
		Workers workers = new Workers("test", 1, () -> {
		});
		CountDownLatch done = new CountDownLatch(1);
		workers.submit(() -> {
			failOnce();
			done.countDown();
			return false;
		});
		Inbox.pass(done);
		workers.pause();
		assertThat(this.attempts).hasValue(2);
	}

	private void failOnce() {
		if (this.attempts.incrementAndGet() == 1) {
			throw new Unreportable();
		}
	}

	@SuppressWarnings("serial")
	private static final class Unreportable extends OutOfMemoryError {

		@Override
		public String getMessage() {
			throw new OutOfMemoryError();
		}

	}

}
