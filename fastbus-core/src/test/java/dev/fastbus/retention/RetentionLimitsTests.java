package dev.fastbus.retention;

import java.time.Duration;
import java.util.List;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.fastbus.BusSetting;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

class RetentionLimitsTests {

	private static final StoredLimits MONTH = new StoredLimits(Duration.ofDays(30), null, null);

	private final MemoryLog log = new MemoryStore(1 << 20).log();

	@Test
	void onlyAChangeIsLogged() {
		Logger logger = (Logger) LoggerFactory.getLogger(RetentionLimits.class);
		ListAppender<ILoggingEvent> lines = new ListAppender<>();
		lines.start();
		logger.addAppender(lines);
		try {
			limits(MONTH).start();
			limits(MONTH).start();
			limits(StoredLimits.UNSET).start();
			limits(new StoredLimits(Duration.ofMinutes(90), 1024L, null)).start();
			limits(new StoredLimits(null, BusSetting.ANY_SIZE, null)).start();
		}
		finally {
			logger.detachAppender(lines);
		}

		assertThat(lines.list).map(ILoggingEvent::toString)
			.satisfiesExactly((line) -> assertThat(line).startsWith("[INFO] Stored retention.max-age=30d"),
					(line) -> assertThat(line)
						.startsWith("[WARN] Changed the bus's retention.max-age from 30d to 1h30m."),
					(line) -> assertThat(line).startsWith("[INFO] Stored retention.max-size=1024B"),
					(line) -> assertThat(line)
						.startsWith("[WARN] Changed the bus's retention.max-size from 1024B to none."));
	}

	@Test
	void failureToStoreIsRetried() {
		RetentionLimits limits = limits(MONTH);
		this.log.setDown(true);
		limits.start();
		this.log.setDown(false);

		await().until(() -> this.log.storedLimits(soon()).equals(MONTH));
		limits.stop(soon());
	}

	@Test
	void ownLimitHoldsBeforeItIsStored() {
		this.log.storeLimits(new StoredLimits(Duration.ofHours(1), 1024L, null), soon());

		assertThat(limits(MONTH).current(List.of(), soon()))
			.isEqualTo(new LogTrimmer.Limits(Duration.ofDays(30), 1024, 0));
	}

	@Test
	void limitsThatCannotBeReadAreNotGuessed() {
		this.log.setDown(true);

		assertThatExceptionOfType(LogException.class)
			.isThrownBy(() -> limits(StoredLimits.UNSET).current(List.of(), soon()));
	}

	private RetentionLimits limits(StoredLimits own) {
		return new RetentionLimits(this.log, this.log, own);
	}

	private static Deadline soon() {
		return Deadline.after(Duration.ofSeconds(30));
	}

}
