package dev.fastbus.transaction;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import org.springframework.core.Ordered;
import org.springframework.dao.DataAccessException;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

/**
 * What holds in each mode, whichever the transaction manager.
 */
abstract class TransactionContract extends TransactionTestCase {

	private FaultProxy proxy;

	abstract TestInstance.Builder configure(TestInstance.Builder builder);

	@BeforeAll
	void start(@TempDir Path spool) {
		this.proxy = FaultProxy.start(PostgresServer.shared().port());
		// Only the application's pool goes through the proxy. Its driver prepares
		// nothing, so that every COMMIT can be seen.
		this.app = configure(TestInstance.on(this.database, this.proxy.port())
			.with("fastbus.datasource.url=" + this.database.url(),
					"fastbus.datasource.username=" + this.database.username(), "fastbus.spool.directory=" + spool,
					"spring.datasource.hikari.data-source-properties.prepareThreshold=0")
			.withClasses(Phases.class)).start();
	}

	@AfterAll
	void closeProxy() {
		stop();
		this.proxy.close();
	}

	Stream<DeliveryMode> modes() {
		return Stream.of(DeliveryMode.values()).filter(this.app.bus().outboxes()::supports);
	}

	@ParameterizedTest
	@MethodSource("modes")
	void afterTheCommitTheListenerCanReadTheNewRow(DeliveryMode mode) throws Exception {
		CompletableFuture<Long> rowsSeen = new CompletableFuture<>();
		try (Subscription subscription = this.app.receiver()
			.subscribe(this.channel, StartPosition.now(), new BroadcastHandler() {
				@Override
				public void onMessage(ReceivedMessage message) {
					rowsSeen.complete(rows("note"));
				}

				@Override
				public void onGap(Gap gap) {
				}
			})) {
			Receipt receipt = commit(() -> {
				insert("new");
				Receipt held = send(mode, "new");
				assertThat(stored()).isEmpty();
				return held;
			});

			assertThat(rowsSeen.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isOne();
			assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
			assertThat(stored()).containsExactly("new");
		}
	}

	@ParameterizedTest
	@MethodSource("modes")
	void rollbackSendsAndCountsNothing(DeliveryMode mode) {
		long accepted = this.app.count("messages.accepted");

		Receipt receipt = transaction().execute((status) -> {
			status.setRollbackOnly();
			return send(mode, "undone");
		});

		assertThat(receipt.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
		assertThat(stored()).isEmpty();
		assertThat(rows("fastbus_log.staged")).isZero();
		assertThat(this.app.count("messages.accepted")).isEqualTo(accepted);
	}

	@ParameterizedTest
	@MethodSource("modes")
	void swallowedSqlErrorSendsNothing(DeliveryMode mode) {
		Receipt receipt = commit(() -> {
			insert("lost");
			Receipt held = send(mode, "lost");
			failAStatement();
			return held;
		});

		assertThat(rows("note")).isZero();
		assertThat(receipt.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
		assertThat(stored()).isEmpty();
	}

	@ParameterizedTest
	@MethodSource("modes")
	void commitThatTheDatabaseRefusesSendsNothing(DeliveryMode mode) {
		List<Receipt> receipts = new ArrayList<>();

		assertThatRuntimeException().isThrownBy(() -> commit(() -> {
			insert("twice");
			insert("twice");
			return receipts.add(send(mode, "lost"));
		}));

		assertThat(receipts.get(0).await(TIMEOUT)).isEqualTo(ROLLED_BACK);
		assertThat(stored()).isEmpty();
	}

	@ParameterizedTest
	@MethodSource("modes")
	void commitWhoseReplyIsLostStillSends(DeliveryMode mode) {
		Receipt receipt = commitThrough(mode, this.proxy::cutAfterCommit);

		assertThat(rows("note")).isOne();
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		assertThat(stored()).containsExactly("cut");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void commitThatNeverArrivesSendsNothing(DeliveryMode mode) {
		Receipt receipt = commitThrough(mode, this.proxy::cutBefore);

		assertThat(rows("note")).isZero();
		assertThat(receipt.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
		assertThat(stored()).isEmpty();
	}

	@ParameterizedTest
	@MethodSource("modes")
	void innerTransactionHasItsOwnFate(DeliveryMode mode) {
		TransactionTemplate inner = transaction(TransactionDefinition.PROPAGATION_REQUIRES_NEW);

		transaction().executeWithoutResult((outer) -> {
			send(mode, "outer");
			inner.execute((status) -> send(mode, "inner")).await(TIMEOUT);
			transaction(TransactionDefinition.PROPAGATION_NOT_SUPPORTED).execute((status) -> send(mode, "outside"))
				.await(TIMEOUT);
			send(mode, "outer again");
			outer.setRollbackOnly();
		});
		transaction().executeWithoutResult((outer) -> {
			send(mode, "kept");
			inner.executeWithoutResult((status) -> {
				send(mode, "undone");
				status.setRollbackOnly();
			});
			send(mode, "kept again");
		});

		assertThat(stored()).containsExactly("inner", "outside", "kept", "kept again");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void afterCommitCallbackIsOutsideEvenIfNothingWasBroadcastBefore(DeliveryMode mode) {
		transaction().executeWithoutResult((status) -> {
			insert("row");
			afterCommit(Ordered.HIGHEST_PRECEDENCE,
					() -> assertThat(send(mode, "after").await(TIMEOUT)).isInstanceOf(Outcome.Stored.class));
		});

		assertThat(stored()).containsExactly("after");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void callbackThatThrowsLosesNothingAndWhatItSentComesLast(DeliveryMode mode) {
		assertThatIllegalStateException().isThrownBy(() -> transaction().executeWithoutResult((status) -> {
			afterCommit(Ordered.HIGHEST_PRECEDENCE, () -> {
				send(mode, "after");
				throw new IllegalStateException();
			});
			send(mode, "held");
		}));

		assertThat(stored()).containsExactly("held", "after");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void eventListenersSendOnceInEachPhase(DeliveryMode mode) {
		transaction().executeWithoutResult((status) -> publish((phase) -> send(mode, phase.name())));

		assertThat(stored()).startsWith("BEFORE_COMMIT")
			.containsExactlyInAnyOrder("BEFORE_COMMIT", "AFTER_COMMIT", "AFTER_COMPLETION");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void beforeCommitListenerIsInside(DeliveryMode mode) {
		assertThatIllegalStateException()
			.isThrownBy(() -> transaction().executeWithoutResult((status) -> publish((phase) -> {
				send(mode, phase.name());
				if (phase == TransactionPhase.BEFORE_COMMIT) {
					throw new IllegalStateException();
				}
			})));

		assertThat(stored()).containsExactlyInAnyOrder("AFTER_ROLLBACK", "AFTER_COMPLETION");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void afterCommitListenerMayJoinTheFinishedTransactionOrBeginAnother(DeliveryMode mode) {
		transaction().executeWithoutResult((status) -> publish((phase) -> {
			if (phase == TransactionPhase.AFTER_COMMIT) {
				transaction(TransactionDefinition.PROPAGATION_REQUIRES_NEW).executeWithoutResult((inner) -> {
					send(mode, "undone");
					inner.setRollbackOnly();
				});
				commit(() -> send(mode, "joined"));
			}
		}));

		assertThat(stored()).containsExactly("joined");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void waitingInsideTheTransactionThrows(DeliveryMode mode) {
		transaction().executeWithoutResult((status) -> {
			Receipt receipt = send(mode, "held");
			assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> receipt.await(TIMEOUT))
				.withMessageContaining("until this thread's transaction ends");
		});

		assertThat(stored()).containsExactly("held");
	}

	@Test
	void readOnlyTransactionCarriesQueuedModesButNotSync() {
		TransactionTemplate readOnly = transaction();
		readOnly.setReadOnly(true);

		readOnly.executeWithoutResult((status) -> {
			assertRejected(Reason.TRANSACTION, "read-only", () -> send(DeliveryMode.SYNC, "sync"));
			send(DeliveryMode.RETRY, "queued");
		});
		transaction().executeWithoutResult((status) -> {
			jdbc().execute("SET TRANSACTION READ ONLY");
			assertRejected(Reason.TRANSACTION, "read-only", () -> send(DeliveryMode.SYNC, "sync"));
			send(DeliveryMode.RETRY, "queued too");
		});

		assertThat(stored()).containsExactly("queued", "queued too");
	}

	void failAStatement() {
		assertThatExceptionOfType(DataAccessException.class).isThrownBy(() -> jdbc().execute("SELECT 1 / 0"));
	}

	private Receipt commitThrough(DeliveryMode mode, Function<String, Fault> fault) {
		List<Receipt> receipts = new ArrayList<>();
		assertThatRuntimeException().isThrownBy(() -> commit(() -> {
			insert("cut");
			receipts.add(send(mode, "cut"));
			return fault.apply("COMMIT");
		}));
		return receipts.get(0);
	}

	private void publish(Consumer<TransactionPhase> action) {
		this.app.context().publishEvent(new Event(action));
	}

	record Event(Consumer<TransactionPhase> action) {
	}

	static class Phases {

		@TransactionalEventListener(phase = TransactionPhase.BEFORE_COMMIT)
		void beforeCommit(Event event) {
			event.action().accept(TransactionPhase.BEFORE_COMMIT);
		}

		@TransactionalEventListener(phase = TransactionPhase.AFTER_COMMIT)
		void afterCommit(Event event) {
			event.action().accept(TransactionPhase.AFTER_COMMIT);
		}

		@TransactionalEventListener(phase = TransactionPhase.AFTER_ROLLBACK)
		void afterRollback(Event event) {
			event.action().accept(TransactionPhase.AFTER_ROLLBACK);
		}

		@TransactionalEventListener(phase = TransactionPhase.AFTER_COMPLETION)
		void afterCompletion(Event event) {
			event.action().accept(TransactionPhase.AFTER_COMPLETION);
		}

	}

}
