package dev.fastbus.compatibility;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastListener;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.broadcast.BatchedBroadcaster;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * An application that needs only what 0.1.0 has, so that it runs on any version. It takes
 * commands on its standard input, and answers on its standard output.
 */
@SpringBootApplication(proxyBeanMethods = false)
class Shop {

	static final int MESSAGES_PER_SEND = 11;

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private final ApplicationContext context;

	private final JdbcTemplate jdbc;

	private final Tally tally;

	Shop(ApplicationContext context, JdbcTemplate jdbc) {
		this.context = context;
		this.jdbc = jdbc;
		this.tally = new Tally(context, jdbc);
	}

	public static void main(String[] args) throws IOException {
		try (ConfigurableApplicationContext context = SpringApplication.run(Shop.class, args)) {
			Shop shop = context.getBean(Shop.class);
			say("done start");
			BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
			for (String command = commands.readLine(); command != null; command = commands.readLine()) {
				switch (command) {
					case "meters" -> shop.listMeters();
					case "trim" -> say("trimmed " + context.getBean(BroadcastRetention.class).trim());
					case "trim all" -> shop.trimAll();
					case "spool" -> shop.spool();
					case "evict" -> shop.evict();
					case "history" -> shop.listHistory();
					case "tally" -> shop.tally.onOnePartition();
					case "tally 1", "tally 3", "tally 8" ->
						shop.tally.inPartitions(Integer.parseInt(command.substring("tally ".length())));
					default -> shop.send(command);
				}
				say("done " + command);
			}
		}
	}

	@BroadcastListener("**")
	void hear(ReceivedMessage message) {
		say("heard " + message.text());
	}

	@BroadcastListener("**")
	void miss(Gap gap) {
		say("heard " + gap);
	}

	@BroadcastListener(value = "orders.*", durable = "ledger")
	void book(String order) {
		this.jdbc.update("INSERT INTO ledger (entry) VALUES (?)", order);
	}

	private void send(String label) {
		Broadcaster broadcaster = this.context.getBean(BatchedBroadcaster.class);
		for (DeliveryMode mode : DeliveryMode.values()) {
			Broadcaster inMode = broadcaster.withMode(mode);
			inMode.broadcast("orders.plain", label + " " + mode).await(TIMEOUT);
			this.context.getBean(TransactionTemplate.class)
				.execute((status) -> inMode.broadcast("orders.committed", label + " committed " + mode))
				.await(TIMEOUT);
		}
		OutgoingMessage keyed = OutgoingMessage.of("orders.keyed", label + " keyed")
			.withHeader("origin", label)
			.withIdempotencyKey(label)
			.withTimeToLive(Duration.ofDays(7));
		broadcaster.broadcastAll(List.of(keyed, OutgoingMessage.of("orders.unit", label + " unit"))).await(TIMEOUT);
		broadcaster.broadcast(keyed).await(TIMEOUT);
		try (Bulk bulk = broadcaster.openBulk()) {
			bulk.add("orders.bulk", label + " bulk");
			bulk.commit();
		}
		this.context.getBean(BroadcastRetention.class).trim();
	}

	private void trimAll() {
		Position head = this.context.getBean(BroadcastHistory.class).latest("orders.bulk").orElseThrow().position();
		say("trimmed " + this.context.getBean(BroadcastRetention.class).trimThrough(head));
	}

	@Bean
	static CacheManager cacheManager() {
		return new ConcurrentMapCacheManager("prices");
	}

	private void evict() {
		Cache prices = this.context.getBean(CacheManager.class).getCache("prices");
		prices.evict("sent");
		this.context.getBean(TransactionTemplate.class).executeWithoutResult((status) -> prices.evict("staged"));
	}

	private void spool() {
		this.context.getBean(BatchedBroadcaster.class)
			.withMode(DeliveryMode.STORE_AND_FORWARD)
			.broadcast("stock", "spooled");
	}

	private void listHistory() {
		BroadcastHistory history = this.context.getBean(BroadcastHistory.class);
		history.page("**", StartPosition.earliest(), 1_000, 1 << 20)
			.messages()
			.forEach((message) -> say("stored " + message.text()));
		history.latest("**", 100).byChannel().keySet().forEach((channel) -> say("channel " + channel));
		say("latest " + history.latest("orders.bulk").orElseThrow().text());
	}

	// A line for each tag on its own, because a later version may add tags.
	private void listMeters() {
		for (Meter meter : this.context.getBean(MeterRegistry.class).getMeters()) {
			Meter.Id id = meter.getId();
			if (id.getName().startsWith("fastbus.")) {
				List<String> tags = new ArrayList<>(List.of(""));
				id.getTags().forEach((tag) -> tags.add(" " + tag.getKey() + "=" + tag.getValue()));
				tags.forEach((tag) -> say("meter " + id.getName() + " " + id.getType() + " " + id.getBaseUnit() + tag));
			}
		}
	}

	private static void say(String line) {
		System.out.println("shop: " + line);
	}

}
