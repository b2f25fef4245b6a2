package dev.fastbus.sample;

import java.util.List;

import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.RequiresMySql;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.sample.Sample.await;
import static dev.fastbus.sample.Sample.json;
import static org.assertj.core.api.Assertions.assertThat;

@RequiresMySql
@Tag("slow")
class MariaDbSampleTests {

	@Test
	void shopRunsOnMariaDb() {
		try (Sample sample = new Sample("--spring.datasource.url=" + MySqlServer.shared().createDatabase().url(),
				"--spring.datasource.username=root")) {
			for (String mode : List.of("sync", "retry", "report-and-discard", "store-and-forward")) {
				assertThat(sample.post("/api/channels/a?mode=" + mode, "x").statusCode()).isEqualTo(200);
				await().until(() -> sample.stat(mode, "stored") == 1);
			}
			long price = json(sample.get("/b/api/shop/price")).get("euros").asLong();

			sample.post("/api/shop/price/raise", "");
			sample.post("/api/shop/orders?customer=ann&address=here", "");
			sample.post("/b/api/shop/orders?customer=bob", "");

			await().until(() -> json(sample.get("/b/api/shop/price")).get("euros").asLong() > price);
			await().until(() -> json(sample.get("/api/shop/orders")).at("/1/shipments").asInt() == 1);
			await().until(() -> json(sample.get("/api/shop/dead-letters")).size() == 1);
			assertThat(sample.get("/actuator/health").statusCode()).isEqualTo(200);
			assertThat(sample.get("/actuator/fastbus").statusCode()).isEqualTo(200);
		}
	}

}
