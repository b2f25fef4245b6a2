package dev.fastbus.sample.shop;

import java.util.List;
import java.util.Objects;

import dev.fastbus.Broadcaster;
import dev.fastbus.OutgoingMessage;
import org.jspecify.annotations.Nullable;

import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.GeneratedKeyHolder;
import org.springframework.jdbc.support.KeyHolder;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * Takes orders. Their channel is in {@code sync} mode, so an order and its message commit
 * together.
 */
@Service
class Orders {

	private final JdbcClient jdbc;

	private final Broadcaster broadcaster;

	Orders(JdbcClient jdbc, Broadcaster broadcaster) {
		this.jdbc = jdbc;
		this.broadcaster = broadcaster;
	}

	@Transactional
	public long place(String customer, String address) {
		KeyHolder key = new GeneratedKeyHolder();
		this.jdbc.sql("INSERT INTO sample_order (customer, address) VALUES (?, ?)")
			.params(customer, address)
			.update(key, "id");
		long id = Objects.requireNonNull(key.getKey()).longValue();
		this.broadcaster.broadcast(OutgoingMessage.of("shop.orders", new OrderPlaced(id, customer)).withKey(customer));
		return id;
	}

	public boolean changeAddress(long id, String address) {
		return this.jdbc.sql("UPDATE sample_order SET address = ? WHERE id = ?").params(address, id).update() > 0;
	}

	/** Returns the newest orders first. */
	public List<Order> recent(int limit) {
		return this.jdbc.sql("SELECT id, customer, shipped_by, shipments FROM sample_order ORDER BY id DESC LIMIT ?")
			.param(limit)
			.query((row, number) -> new Order(row.getLong(1), row.getString(2), row.getString(3), row.getInt(4)))
			.list();
	}

	record OrderPlaced(long id, String customer) {
	}

	record Order(long id, String customer, @Nullable String shippedBy, int shipments) {
	}

}
