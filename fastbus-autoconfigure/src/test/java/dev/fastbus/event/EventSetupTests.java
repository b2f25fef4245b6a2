package dev.fastbus.event;

import java.sql.Connection;
import java.sql.SQLException;

import dev.fastbus.BroadcastEvent;
import dev.fastbus.Broadcaster;
import dev.fastbus.FastbusException;
import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.autoconfigure.FastbusEventAutoConfiguration;
import dev.fastbus.bus.Buses;
import dev.fastbus.event.shop.Shop;
import dev.fastbus.event.shop.Shop.Noted;
import dev.fastbus.event.shop.Shop.Shipped;
import dev.fastbus.test.TestBus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Events on the memory store, where a plain message stands for another instance's event.
 */
class EventSetupTests {

	private final ApplicationContextRunner application = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(FastbusAutoConfiguration.class, FastbusEventAutoConfiguration.class))
		.withPropertyValues("fastbus.store=memory");

	private final ApplicationContextRunner shop = this.application.withUserConfiguration(Shop.class);

	@Test
	void withNoMarkedTypeNothingIsSubscribedAndAStrayOneIsRefused() {
		this.application.run((context) -> {
			assertThat(context.getBean(Buses.class).defaultBus().subscriptions().status().subscriptions()).isEmpty();
			assertThat(context).doesNotHaveBean(ScopedListenerFactory.class);
			assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> context.publishEvent(new Shipped("1")))
				.withMessageContainingAll("Shop$Shipped", "@AutoConfigurationPackage");
		});
	}

	@Test
	void typeThatJsonCannotCarryStopsStartUp() {
		this.application
			.withBean(EventTypes.class,
					() -> new EventTypes(new String[] { Callback.class.getName() }, new DefaultResourceLoader()))
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("Callback.task"));
	}

	@Test
	void subtypeThatWouldArriveAsAnotherIsRefusedBeforeAnyListener() {
		this.shop.run((context) -> {
			assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> context.publishEvent(new Urgent()))
				.withMessageContaining("subtype " + Urgent.class.getName());
			assertThat(context.getBean(Shop.class).heard).isEmpty();
		});
	}

	@Test
	void gapIsPublished() {
		this.shop.run((context) -> {
			context.getBean(TestBus.class).provokeDiscarded("telemetry");
			context.getBean(TestBus.class).provokeDiscarded("shop.shipped");
			context.getBean(TestBus.class).awaitDelivery();

			assertThat(context.getBean(Shop.class).heard).containsExactly("gap DISCARDED_BY_SENDER");
		});
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 2 })
	void phasesRunThoughTheManagerCannotBeginOrIsNotUnique(int managers) {
		ApplicationContextRunner runner = this.shop.withUserConfiguration(Transactions.class);
		for (int i = 0; i < managers; i++) {
			runner = runner.withBean("manager" + i, DataSourceTransactionManager.class,
					() -> new DataSourceTransactionManager(new NoConnections()));
		}
		runner.run((context) -> {
			context.getBean(Broadcaster.class).broadcast("shop.shipped", new Shipped("1"));
			context.getBean(TestBus.class).awaitDelivery();

			assertThat(context.getBean(Shop.class).heard).containsExactly("plain 1", "before 1", "after 1");
		});
	}

	@BroadcastEvent("callback")
	record Callback(Runnable task) {
	}

	static class Urgent extends Noted {

		Urgent() {
			super("urgent");
		}

	}

	@EnableTransactionManagement
	static class Transactions {

	}

	static class NoConnections extends AbstractDataSource {

		@Override
		public Connection getConnection() throws SQLException {
			throw new SQLException("The pool is exhausted");
		}

		@Override
		public Connection getConnection(String username, String password) throws SQLException {
			return getConnection();
		}

	}

}
