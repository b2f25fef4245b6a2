package dev.fastbus.bus;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.DeliveryMode;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.store.Store;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

class BusBuilderTests {

	private final List<String> storeCalls = new CopyOnWriteArrayList<>();

	private final BusBuilder builder = BusBuilder.on(recording(new MemoryStore(1 << 20)));

	@Test
	void badValueIsRefusedAtOnceByName() {
		assertInvalid("name", () -> this.builder.name("two words"));
		assertInvalid("name", () -> this.builder.name(null));
		assertInvalid("batch.max-messages", () -> this.builder.set(BusSetting.BATCH_MAX_MESSAGES, 0));
		assertInvalid("retention.max-age", () -> this.builder.set(BusSetting.RETENTION_MAX_AGE, null));
		assertInvalid("retention.max-size", () -> this.builder.set(BusSetting.RETENTION_MAX_SIZE, -1L));
		assertInvalid("channels[0].pattern", () -> this.builder.channel("a..b", DeliveryMode.SYNC));
		assertInvalid("channels[0].mode", () -> this.builder.channel("a", null));
		assertThatIllegalArgumentException().isThrownBy(() -> BusBuilder.on(null)).withMessageContaining("store");
		assertThatIllegalArgumentException().isThrownBy(() -> this.builder.errorHandler(null))
			.withMessageContaining("error handler");
	}

	@Test
	void settingsThatContradictEachOtherCloseTheStoreUnstarted() {
		this.builder.set(BusSetting.MODE, DeliveryMode.STORE_AND_FORWARD);

		assertInvalid("mode", this.builder::start);

		assertThat(this.storeCalls).contains("close").doesNotContain("start");
	}

	@Test
	void usedBuilderRefusesEverythingAndLeavesItsBusAlone() {
		try (Bus bus = this.builder.name("orders").start()) {
			List<Runnable> calls = List.of(this.builder::start, () -> this.builder.name("other"),
					() -> this.builder.set(BusSetting.BATCH_MAX_MESSAGES, 1),
					() -> this.builder.errorHandler((failure) -> {
					}), () -> this.builder.meterRegistry(new SimpleMeterRegistry()),
					() -> this.builder.jsonMapper(JsonMapper::shared), () -> this.builder.connectionEvents((event) -> {
					}));
			calls.forEach((call) -> assertThatIllegalStateException().isThrownBy(call::run)
				.withMessageContaining("has made its bus"));

			assertThat(bus.name()).isEqualTo("orders");
			assertThat(this.storeCalls).doesNotContain("stop", "close");
		}
		assertThat(this.storeCalls).contains("close");
	}

	private Store recording(Store store) {
		return (Store) Proxy.newProxyInstance(Store.class.getClassLoader(), new Class<?>[] { Store.class },
				(proxy, method, arguments) -> {
					this.storeCalls.add(method.getName());
					return method.invoke(store, arguments);
				});
	}

	private static void assertInvalid(String setting, Runnable call) {
		assertThatExceptionOfType(InvalidSettingException.class).isThrownBy(call::run)
			.extracting(InvalidSettingException::setting)
			.isEqualTo(setting);
	}

}
