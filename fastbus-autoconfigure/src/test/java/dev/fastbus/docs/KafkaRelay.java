package dev.fastbus.docs;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.BroadcastListener;
import dev.fastbus.ReceivedMessage;

import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.stereotype.Component;

@Component
class KafkaRelay {

	private final KafkaTemplate<String, byte[]> kafka;

	KafkaRelay(KafkaTemplate<String, byte[]> kafka) {
		this.kafka = kafka;
	}

	@BroadcastListener(value = "orders.*", durable = "kafka", partitions = 4, batchSize = 500, transactional = false)
	void relay(List<ReceivedMessage> messages) {
		// A key's next message waits for its last, so that none overtakes one that fails.
		Map<String, CompletableFuture<?>> latest = new HashMap<>();
		for (ReceivedMessage message : messages) {
			if (latest.containsKey(message.key())) {
				latest.get(message.key()).join();
			}
			latest.put(message.key(), this.kafka.send("orders", message.key(), message.bytes()));
		}
		CompletableFuture.allOf(latest.values().toArray(CompletableFuture<?>[]::new)).join();
	}

}
