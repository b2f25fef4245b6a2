package dev.fastbus.sample.shop;

import dev.fastbus.BroadcastListener;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/**
 * Work that the instances share. One of them ships each order, and a customer's orders go
 * in order.
 */
@Component
class Shipping {

	static final String LISTENER = "shipping";

	private final JdbcClient jdbc;

	private final String instance;

	Shipping(JdbcClient jdbc, @Value("${sample.instance}") String instance) {
		this.jdbc = jdbc;
		this.instance = instance;
	}

	// In a SQL store the update commits with the listener's position, so it happens once.
	@BroadcastListener(value = "shop.orders", durable = LISTENER, partitions = 4)
	void ship(Orders.OrderPlaced order) {
		int shipped = this.jdbc
			.sql("UPDATE sample_order SET shipped_by = ?, shipments = shipments + 1 WHERE id = ? AND address <> ''")
			.params(this.instance, order.id())
			.update();
		if (shipped == 0) {
			throw new IllegalStateException("Order " + order.id() + " has no address");
		}
	}

}
