package example.shop;

import java.time.Duration;
import java.util.List;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeadLetters;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.test.TestBus;
import example.DownServer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.boot.jdbc.test.autoconfigure.AutoConfigureTestDatabase;
import org.springframework.boot.jdbc.test.autoconfigure.JdbcTest;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.context.transaction.TestTransaction;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * The kinds of test that an application has. None of them sets a store.
 */
class ShopTests {

	abstract static class WholeApplication {

		@Autowired
		Broadcaster broadcaster;

		@Autowired
		TestBus bus;

		@Autowired
		TransactionTemplate transactions;

		@Autowired
		JdbcTemplate jdbc;

		@Autowired
		Packer packer;

		@Test
		void syncFollowsTheTransactionAndADurableListenerWritesOnce() {
			Broadcaster sync = this.broadcaster.withMode(DeliveryMode.SYNC);
			this.bus.reset();
			this.packer.jammed.set(true);

			this.transactions.executeWithoutResult((status) -> {
				sync.broadcast("orders.placed", "rolled back");
				status.setRollbackOnly();
			});
			this.transactions.executeWithoutResult((status) -> sync.broadcast("orders.placed", "tea"));
			this.bus.awaitDelivery();

			assertThat(this.bus.sent("**")).extracting(ReceivedMessage::text).containsExactly("tea");
			afterFirstAttempt();
			assertThat(parcels()).containsExactly("tea");
		}

		@Test
		@Transactional
		void transactionalTestSendsNothingBeforeItsRollback() {
			this.bus.reset();

			Receipt receipt = this.broadcaster.withMode(DeliveryMode.SYNC).broadcast("orders.placed", "undone");
			TestTransaction.end();

			assertThat(receipt.await(Duration.ofSeconds(10))).isInstanceOf(Outcome.Discarded.class);
			assertThat(this.bus.sent("**")).isEmpty();
		}

		void afterFirstAttempt() {
		}

		List<String> parcels() {
			return this.jdbc.queryForList("SELECT label FROM parcel", String.class);
		}

	}

	@Nested
	@SpringBootTest
	class WithNoUrl extends WholeApplication {

	}

	@Nested
	@SpringBootTest(properties = { "spring.datasource.url=jdbc:h2:mem:shop;MODE=PostgreSQL",
			"fastbus.durable.max-attempts=1", "fastbus.durable.on-failure=dead-letter" })
	class WithAnH2Url extends WholeApplication {

		@Autowired
		DeadLetters letters;

		@Override
		void afterFirstAttempt() {
			assertThat(parcels()).isEmpty();
			this.letters.retry("packer", this.letters.list("packer", 1).get(0).message().position().sequence());
			this.bus.awaitDelivery();
			assertThat(this.letters.list("packer", 1)).isEmpty();
		}

	}

	@Nested
	@SpringBootTest(properties = "spring.datasource.url=jdbc:postgresql://${server}/production")
	@AutoConfigureTestDatabase
	class WithAReplacedDatabase extends WholeApplication {

		@DynamicPropertySource
		static void production(DynamicPropertyRegistry properties) {
			properties.add("server", DownServer::address);
		}

	}

	@Nested
	@DataJpaTest
	class JpaSlice {

		@Test
		void starts(@Autowired JdbcTemplate jdbc) {
			assertThat(jdbc.queryForList("SELECT label FROM parcel")).isEmpty();
		}

	}

	@Nested
	@JdbcTest
	class JdbcSlice {

		@Test
		void starts(@Autowired JdbcTemplate jdbc) {
			assertThat(jdbc.queryForObject("SELECT 1", Integer.class)).isOne();
		}

	}

	@Nested
	@WebMvcTest
	class WebSlice {

		@Test
		void starts(@Autowired MockMvcTester mvc) {
			assertThat(mvc.get().uri("/")).hasBodyTextEqualTo("open");
		}

	}

}
