package dev.fastbus.cluster;

import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;

import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.LogException;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberStore.Entry;
import dev.fastbus.store.MemberStore.Profile;
import dev.fastbus.store.MemberStore.Roster;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * What a wait makes of a member that is no longer listed.
 */
class RollCallTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private static final Instant START = Instant.parse("2030-01-31T08:00:00Z");

	private static final Profile SLOW = new Profile(UUID.randomUUID(), "shop", "1", "host", START);

	private static final Entry BEHIND = new Entry(SLOW, START.plusSeconds(10), Position.of(0, 0), 1);

	private final DefaultBus bus = (DefaultBus) BusBuilder.on(new MemoryStore(1 << 20)).start();

	private Supplier<Roster> answer = () -> new Roster(START, List.of(BEHIND));

	private Position target;

	private RollCall call;

	@BeforeEach
	void begin() {
		this.target = ((Outcome.Stored) this.bus.broadcaster().broadcast("flags.off", "x").await(TIMEOUT)).position();
		MemberStore members = (MemberStore) Proxy.newProxyInstance(getClass().getClassLoader(),
				new Class<?>[] { MemberStore.class }, (proxy, list, arguments) -> this.answer.get());
		this.call = new RollCall(members, this.bus.subscriptions().progress(), this.target, Deadline.after(TIMEOUT));
	}

	@AfterEach
	void close() {
		this.bus.close();
	}

	@Test
	void memberThatGoesWithinItsLeaseHasLeft() {
		pollAt(1);

		assertThat(this.call.isComplete()).isTrue();
	}

	@Test
	void memberThatLapsesIsStillWaitedFor() {
		pollAt(10);

		assertThat(this.call.isComplete()).isFalse();
	}

	@Test
	void clockThatJumpsBackIsNotTakenForEveryoneLeaving() {
		pollAt(-5);
		pollAt(1);
		assertThat(this.call.isComplete()).isFalse();

		pollAt(2, new Entry(SLOW, START.plusSeconds(12), this.target, 0));
		assertThat(this.call.isComplete()).isTrue();
	}

	@Test
	void memberThatTheStoreLostInAnOutageIsStillWaitedFor() {
		this.answer = () -> {
			throw new LogException(LogException.Kind.TRANSIENT, "connection refused", null);
		};
		assertThatExceptionOfType(LogException.class).isThrownBy(() -> this.call.poll(Deadline.after(TIMEOUT)));

		pollAt(1);
		pollAt(2);
		assertThat(this.call.isComplete()).isFalse();

		pollAt(3, BEHIND);
		pollAt(4);
		assertThat(this.call.isComplete()).isTrue();
	}

	private void pollAt(int second, Entry... listed) {
		this.answer = () -> new Roster(START.plusSeconds(second), List.of(listed));
		this.call.poll(Deadline.after(TIMEOUT));
	}

}
