package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.kafka.mock.MockProducerFactory;
import org.springframework.kafka.transaction.KafkaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.reactive.AbstractReactiveTransactionManager;
import org.springframework.transaction.reactive.GenericReactiveTransaction;
import org.springframework.transaction.reactive.TransactionContext;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.DeliveryMode.RETRY;
import static dev.fastbus.DeliveryMode.SYNC;
import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NESTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_SUPPORTS;

/**
 * Transactions that Spring's thread-bound synchronizations don't show.
 */
class OtherManagersTests extends TransactionTestCase {

	private final ReactiveManager reactive = new ReactiveManager();

	private MockProducer<String, String> producer;

	@BeforeAll
	void start() {
		DataSource dataSource = this.database.dataSource();
		TestInstance.Builder builder = TestInstance.on(this.database)
			.withBean("dataSource", DataSource.class, dataSource)
			.with("fastbus.datasource.url=" + this.database.url(),
					"fastbus.datasource.username=" + this.database.username())
			.withBean("kafka", PlatformTransactionManager.class, kafka())
			.withBean("reactive", ReactiveManager.class, this.reactive);
		for (String synchronization : List.of("ALWAYS", "ON_ACTUAL_TRANSACTION", "NEVER")) {
			builder.withBean(synchronization, PlatformTransactionManager.class, jdbc(dataSource, synchronization));
		}
		this.app = builder.start();
	}

	@ParameterizedTest
	@CsvSource({ "NEVER,RETRY", "NEVER,SYNC", "ON_ACTUAL_TRANSACTION,RETRY", "kafka,RETRY" })
	void eachTransactionDecidesForItsOwnMessages(String manager, DeliveryMode mode) {
		Receipt undone = rollBack(in(manager), () -> {
			in(manager).execute((status) -> send(mode, "joined"));
			in(manager, PROPAGATION_REQUIRES_NEW).execute((status) -> send(mode, "inner")).await(TIMEOUT);
			in(manager, PROPAGATION_NOT_SUPPORTED).execute((status) -> send(mode, "outside")).await(TIMEOUT);
			return send(mode, "outer");
		});
		in(manager).execute((status) -> send(mode, "kept"));
		assertThat(stored()).containsExactly("inner", "outside", "kept");
		assertThat(undone.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
	}

	@Test
	void savepointAndAbortAreFollowedWithoutSynchronization() {
		in("NEVER").executeWithoutResult((status) -> {
			send(RETRY, "before");
			rollBack(in("NEVER", PROPAGATION_NESTED), () -> send(RETRY, "undone"));
			in("NEVER", PROPAGATION_NESTED).execute((nested) -> send(RETRY, "nested"));
		});
		in("NEVER").executeWithoutResult((status) -> {
			send(RETRY, "aborted");
			assertThatRuntimeException().isThrownBy(() -> jdbc().execute("SELECT 1 / 0"));
		});
		assertThat(stored()).containsExactly("before", "nested");
	}

	@Test
	void databaseTransactionInsideKafkasDecidesForItself() {
		rollBack(in("kafka"), () -> {
			in("ALWAYS").executeWithoutResult((status) -> {
				send(RETRY, "committed");
				org.springframework.transaction.support.TransactionSynchronizationManager
					.registerSynchronization(new TransactionSynchronization() {

						@Override
						public void afterCompletion(int status) {
							send(RETRY, "after");
						}

					});
			});
			return in("ALWAYS", PROPAGATION_SUPPORTS).execute((status) -> send(RETRY, "kafka's"));
		});
		assertThat(stored()).containsExactly("committed", "after");
	}

	@Test
	void methodThatJoinsAnOuterTransactionAcrossKafkasFollowsTheOuter() {
		rollBack(in("ALWAYS"), () -> in("kafka").execute((kafka) -> {
			in("kafka", PROPAGATION_NOT_SUPPORTED).execute((status) -> send(RETRY, "not kafka's"));
			return in("ALWAYS").execute((status) -> send(RETRY, "joined"));
		}));
		rollBack(in("NEVER"), () -> in("ALWAYS").execute((status) -> send(RETRY, "joined")));
		assertThat(stored()).isEmpty();
	}

	@Test
	void kafkaCommitThatTimesOutIsInDoubt() {
		List<Receipt> receipts = new ArrayList<>();
		assertThatRuntimeException().isThrownBy(() -> in("kafka").executeWithoutResult((status) -> {
			receipts.add(send(RETRY, "unknown"));
			this.producer.commitTransactionException = new TimeoutException("No answer");
		}));
		assertThat(receipts.get(0).await(TIMEOUT)).isEqualTo(new Outcome.InDoubt());
		assertThat(stored()).isEmpty();
	}

	@Test
	void syncIsRejectedInKafkasTransaction() {
		in("kafka").executeWithoutResult(
				(status) -> assertRejected(Reason.TRANSACTION, "no open JDBC connection", () -> send(SYNC, "sync")));
	}

	@Test
	void transactionThatCannotBeFollowedRejectsTheCall() {
		for (PlatformTransactionManager noBean : List.of(kafka(), jdbc(this.database.dataSource(), "NEVER"))) {
			Runnable rejected = () -> new TransactionTemplate(noBean).executeWithoutResult(
					(status) -> assertRejected(Reason.TRANSACTION, "is not a bean", () -> send(RETRY, "unseen")));
			rejected.run();
			in("kafka").executeWithoutResult((status) -> rejected.run());
		}
	}

	@Test
	void reactiveTransactionRejectsTheCallOnAnyThreadAndOnlyInsideIt() {
		TransactionalOperator operator = TransactionalOperator.create(this.reactive);
		Hooks.enableAutomaticContextPropagation();
		try {
			Mono.just("inside").publishOn(Schedulers.boundedElastic()).doOnNext((text) -> {
				assertThat(Mono.deferContextual(Mono::just).block(TIMEOUT).hasKey(TransactionContext.class))
					.as("another pipeline joins the transaction")
					.isFalse();
				assertRejected(Reason.TRANSACTION, "reactive", () -> send(RETRY, text));
			}).as(operator::transactional).doOnNext((text) -> send(RETRY, "after")).block(TIMEOUT);
		}
		finally {
			Hooks.disableAutomaticContextPropagation();
			Schedulers.shutdownNow();
		}
		assertThat(stored()).containsExactly("after");
	}

	@Test
	void reactiveTransactionIsSeenInHandleWithoutAutomaticPropagation() {
		Mono.just("inside")
			.handle((text, sink) -> assertRejected(Reason.TRANSACTION, "reactive", () -> send(RETRY, text)))
			.as(TransactionalOperator.create(new ReactiveManager())::transactional)
			.block(TIMEOUT);
	}

	@Test
	void reactiveTransactionLeavesTheThreadsOwnAlone() {
		in("ALWAYS").executeWithoutResult((status) -> {
			send(RETRY, "first");
			Mono.just(1).as(TransactionalOperator.create(this.reactive)::transactional).block(TIMEOUT);
			send(RETRY, "second");
		});
		assertThat(stored()).containsExactly("first", "second");
	}

	private TransactionTemplate in(String manager) {
		return in(manager, PROPAGATION_REQUIRED);
	}

	private TransactionTemplate in(String manager, int propagation) {
		TransactionTemplate template = new TransactionTemplate(
				this.app.context().getBean(manager, PlatformTransactionManager.class));
		template.setPropagationBehavior(propagation);
		return template;
	}

	private static Receipt rollBack(TransactionTemplate template, Supplier<Receipt> work) {
		return template.execute((status) -> {
			Receipt receipt = work.get();
			status.setRollbackOnly();
			return receipt;
		});
	}

	private PlatformTransactionManager kafka() {
		return new KafkaTransactionManager<>(new MockProducerFactory<String, String>((transactional, id) -> {
			this.producer = new MockProducer<>(true, null, new StringSerializer(), new StringSerializer());
			this.producer.initTransactions();
			return this.producer;
		}, "test"));
	}

	private static PlatformTransactionManager jdbc(DataSource dataSource, String synchronization) {
		AbstractPlatformTransactionManager manager = new DataSourceTransactionManager(dataSource);
		manager.setTransactionSynchronizationName("SYNCHRONIZATION_" + synchronization);
		return manager;
	}

	@SuppressWarnings("serial")
	static class ReactiveManager extends AbstractReactiveTransactionManager {

		@Override
		protected Object doGetTransaction(TransactionSynchronizationManager manager) {
			return new Object();
		}

		@Override
		protected Mono<Void> doBegin(TransactionSynchronizationManager manager, Object transaction,
				TransactionDefinition definition) {
			return Mono.empty();
		}

		@Override
		protected Mono<Void> doCommit(TransactionSynchronizationManager manager, GenericReactiveTransaction status) {
			return Mono.empty();
		}

		@Override
		protected Mono<Void> doRollback(TransactionSynchronizationManager manager, GenericReactiveTransaction status) {
			return Mono.empty();
		}

	}

}
