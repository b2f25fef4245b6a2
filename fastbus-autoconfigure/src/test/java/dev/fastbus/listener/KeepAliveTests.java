package dev.fastbus.listener;

import java.util.List;
import java.util.Set;

import dev.fastbus.BroadcastListener;
import dev.fastbus.TestInstance;
import org.junit.jupiter.api.Test;

import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class KeepAliveTests {

	private final Set<Thread> earlier = Thread.getAllStackTraces().keySet();

	private final TestInstance.Builder builder = TestInstance.builder().with("fastbus.store=memory");

	@Test
	void listenerKeepsTheJvmRunningWhileTheContextRuns() {
		try (TestInstance instance = this.builder.withClasses(Orders.class).start()) {
			assertThat(holdingTheJvm()).hasSize(1);
			instance.context().stop();
			assertThat(holdingTheJvm()).isEmpty();
			instance.context().start();
			assertThat(holdingTheJvm()).hasSize(1);
		}
		assertThat(holdingTheJvm()).isEmpty();
	}

	@Test
	void strayInterruptDoesNotLetTheJvmExit() {
		try (TestInstance instance = this.builder.withClasses(Orders.class).start()) {
			Thread keeper = holdingTheJvm().get(0);

			keeper.interrupt();

			eventually().until(() -> !keeper.isInterrupted() && keeper.getState() == Thread.State.WAITING);
			assertThat(holdingTheJvm()).containsExactly(keeper);
		}
	}

	@Test
	void applicationThatOnlySendsCanExit() {
		try (TestInstance instance = this.builder.start()) {
			instance.broadcaster().broadcast("orders", "o-17").await(TestInstance.TIMEOUT);
			assertThat(holdingTheJvm()).isEmpty();
		}
	}

	private List<Thread> holdingTheJvm() {
		return Thread.getAllStackTraces()
			.keySet()
			.stream()
			.filter((thread) -> !this.earlier.contains(thread) && thread.getName().startsWith("fastbus-"))
			.filter((thread) -> !thread.isDaemon())
			.toList();
	}

	static class Orders {

		@BroadcastListener("orders")
		void on(String order) {
		}

	}

}
